# docker build -t drip .
# docker run --rm --user "$(id -u):$(id -g)" --volume "$PWD/figures:/figures" drip
FROM python:3.11-slim

WORKDIR /app
COPY pyproject.toml requirements.txt README.md LICENSE ./
COPY drip_tf drip_tf
RUN pip install --no-cache-dir -r requirements.txt
COPY reproduce reproduce

# Results and finished folds go to the mounted folder, so a stopped run resumes.
RUN useradd drip && install --directory --owner drip /figures
USER drip
WORKDIR /figures
# Keras and Matplotlib write their settings there, whichever user runs them.
ENV HOME=/tmp
CMD ["python", "/app/reproduce/table3.py", "--out", "/figures"]
