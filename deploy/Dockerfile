# One image for scheduler, workers and clients, so that their versions agree.
# From the project's root: docker build -f deploy/Dockerfile -t distgw .
FROM python:3.12-slim
COPY pyproject.toml README.md /source/
COPY distgw /source/distgw
RUN pip install --no-cache-dir "/source[plot,s3]" bokeh jupyterlab
ENV HOME=/tmp
ENV NUMBA_CACHE_DIR=/var/cache/kernels
RUN install -d -o 1000 $NUMBA_CACHE_DIR
USER 1000
WORKDIR /tmp
# Machines with another processor than the builder's add their own kernels to this cache.
RUN distgw compile
CMD ["distgw", "doctor"]
