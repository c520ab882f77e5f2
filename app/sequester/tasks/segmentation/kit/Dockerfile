# Any image with Python and pip will do: docker build --build-arg BASE=IMAGE
ARG BASE=python:3.12-slim
FROM ${BASE}

# There is no network at run time, so install packages and copy weights here.
RUN python3 -m pip install --no-cache-dir numpy pillow
COPY segment.py /app/segment.py

ENTRYPOINT ["python3", "/app/segment.py"]
