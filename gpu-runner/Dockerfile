# A worker with CUDA. From the repository's root: docker build -f gpu-runner/Dockerfile .
# PyTorch's wheels bring the CUDA libraries and the NVIDIA Container Toolkit brings the driver, so a plain base will do.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

# By default PyPI's build. For an older driver, name one of PyTorch's indexes for an older CUDA.
ARG TORCH_INDEX=
COPY pyproject.toml constraints.txt deploy/image/install-dependencies /src/
RUN sh /src/install-dependencies worker "${TORCH_INDEX}"

COPY . /src
RUN /opt/sequester/bin/pip install --no-cache-dir --no-deps /src && install /src/deploy/image/sequester* /usr/local/bin

# CUDA then numbers GPUs as nvidia-smi does, and so as SEQUESTER_GPU and `join` do.
ENV CUDA_DEVICE_ORDER=PCI_BUS_ID NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENTRYPOINT ["sequester"]
CMD ["worker", "--queue", "heavy", "--device", "cuda:0"]
