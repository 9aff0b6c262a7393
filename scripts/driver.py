"""The file that spark-submit runs."""

from jobs.cli import main

main()
