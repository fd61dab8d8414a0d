#!/bin/sh
echo reporter:counter:mine,runs,1 >&2
echo "reducer $HADOOP_TASK_ID" >&2
cat
[ "$HADOOP_TASK_ID" = 0 ]
