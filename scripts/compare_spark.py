"""Times NDJSON to Parquet on one Spark cluster: spark_convert.py against `spark.read.json(...).write.parquet(...)`.

spark-submit --master 'local-cluster[2,1,2048]' compare_spark.py events.ndjson /tmp/scratch
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import spark_convert
from pyspark.sql import SparkSession


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("input", help="an NDJSON file that every executor can read")
    parser.add_argument("scratch", help="a new folder, shared by all executors, for both results")
    parser.add_argument("--binary", default="tapemill")
    parser.add_argument("--rounds", type=int, default=1, help="alternate this often, and compare best with best")
    args = parser.parse_args()
    scratch = Path(args.scratch).absolute()
    scratch.mkdir(parents=True)
    ours, theirs = scratch / "tapemill.parquet", scratch / "spark.parquet"
    job = spark_convert.parse_job([args.input, "-o", str(ours), "--binary", args.binary])

    spark = SparkSession.builder.appName("compare_spark").getOrCreate()
    context = spark.sparkContext
    context.addPyFile(spark_convert.__file__)
    # Neither side pays for starting the executors or for loading Spark SQL.
    spark.range(1000).repartition(context.defaultParallelism).write.parquet(str(scratch / "warm-up"))

    tapemill_times, spark_times = [], []
    with spark_convert.shipped(context, job.binary) as binary:
        for _ in range(args.rounds):
            started = time.perf_counter()
            spark_convert.convert(context, replace(job, binary=binary))
            between = time.perf_counter()
            spark.read.json(args.input).write.mode("overwrite").parquet(str(theirs))
            tapemill_times.append(between - started)
            spark_times.append(time.perf_counter() - between)

    rows = {spark.read.parquet(str(folder)).count() for folder in (ours, theirs)}
    spark.stop()
    if len(rows) != 1:
        raise SystemExit(f"the two results have different numbers of rows: {sorted(rows)}")
    best, peer = min(tapemill_times), min(spark_times)
    print(f"{rows.pop()} rows: tapemill {best:.1f} s, Spark {peer:.1f} s, ratio {best / peer:.2f}")


if __name__ == "__main__":
    main()
