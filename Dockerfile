# The API, the CPU workers and the commands. gpu-runner/Dockerfile is the same with CUDA.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

# `server` leaves out PyTorch and Matplotlib, and with them the model judges and reports.
ARG EXTRA=worker
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY pyproject.toml constraints.txt deploy/image/install-dependencies /src/
RUN sh /src/install-dependencies "${EXTRA}" "${TORCH_INDEX}"

COPY . /src
RUN /opt/sequester/bin/pip install --no-cache-dir --no-deps /src && install /src/deploy/image/sequester* /usr/local/bin

ENTRYPOINT ["sequester"]
CMD ["serve", "--host", "0.0.0.0", "--no-workers"]
