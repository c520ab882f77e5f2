# A base for the teams' images. Those that build on it share its layers, which a worker then loads only once.
ARG BASE=pytorch/pytorch:2.9.1-cuda12.8-cudnn9-runtime
FROM ${BASE}

RUN python3 -m pip install --no-cache-dir \
    numpy opencv-python-headless pillow safetensors scikit-image scipy timm
WORKDIR /app
