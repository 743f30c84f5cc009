# From the repository's root: docker build -f deploy/Dockerfile -t ueba .
FROM python:3.13-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY app /source/app
COPY models /source/models
RUN python -m venv /opt/ueba && /opt/ueba/bin/pip install --no-cache-dir "/source[s3]"

FROM python:3.13-slim
COPY --from=build /opt/ueba /opt/ueba
RUN useradd --uid 10001 --create-home --home-dir /var/lib/ueba ueba
ENV PATH=/opt/ueba/bin:$PATH UEBA_HOME=/var/lib/ueba
USER 10001
VOLUME /var/lib/ueba
EXPOSE 8322
HEALTHCHECK --interval=1m CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8322/health')"]
ENTRYPOINT ["ueba", "graylog"]
CMD ["run", "--config", "/etc/ueba/graylog.toml"]
