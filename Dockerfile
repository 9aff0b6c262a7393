# One image for the driver and the executors on Kubernetes. Not built by this project's tests.
# For GPUs: docker build --build-arg TORCH_INDEX=https://download.pytorch.org/whl/cu130 .
FROM apache/spark:4.3.0 AS spark

FROM python:3.11-slim-bookworm
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN apt-get update \
    && apt-get install -y --no-install-recommends gosu libnss-wrapper openjdk-17-jre-headless procps tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 185 --create-home spark
COPY requirements.lock /opt/yearmark/
RUN pip install --no-cache-dir --no-deps --index-url "$TORCH_INDEX" -c /opt/yearmark/requirements.lock torch

COPY --from=spark /opt/entrypoint.sh /opt/decom.sh /opt/
COPY --from=spark /opt/spark /opt/spark
COPY . /opt/yearmark
RUN pip install --no-cache-dir -c /opt/yearmark/requirements.lock "/opt/yearmark[transformers]"

ENV SPARK_HOME=/opt/spark YEARMARK_PYTHON=/usr/local/bin/python PYSPARK_PYTHON=/usr/local/bin/python
USER spark
WORKDIR /home/spark
ENTRYPOINT ["/opt/entrypoint.sh"]
