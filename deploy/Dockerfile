# docker build -f deploy/Dockerfile -t attention-lab . && docker run -p 8501:8501 attention-lab
FROM python:3.11-slim

RUN pip install --no-cache-dir torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
COPY . /tmp/source
RUN pip install --no-cache-dir "/tmp/source[hub]" && useradd --create-home lab

USER lab
WORKDIR /home/lab
ENV STREAMLIT_SERVER_HEADLESS=true
EXPOSE 8501
ENTRYPOINT ["attention-lab", "--host", "0.0.0.0"]
