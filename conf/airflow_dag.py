"""The nightly run as an Airflow 3 DAG. Not run by this project's tests."""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG(
    "yearmark", schedule="30 2 * * *", start_date=datetime(2026, 1, 1, tzinfo=UTC), catchup=False, max_active_runs=1
):
    # A retry is safe: it resumes where the failed run stopped.
    BashOperator(
        task_id="run",
        bash_command="/opt/yearmark/spark-submit.sh run /etc/yearmark/pipeline.toml --json",
        retries=2,
        retry_delay=timedelta(minutes=15),
    )
