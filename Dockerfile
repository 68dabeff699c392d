# docker build -t drip . && docker run --rm drip
FROM python:3.11-slim

RUN useradd --create-home drip
USER drip
WORKDIR /home/drip/app
COPY --chown=drip pyproject.toml requirements.txt README.md LICENSE ./
COPY --chown=drip drip_tf drip_tf
COPY --chown=drip reproduce reproduce
RUN python -m venv /home/drip/venv && /home/drip/venv/bin/pip install --no-cache-dir -r requirements.txt

ENV PATH=/home/drip/venv/bin:$PATH
CMD ["python", "reproduce/table3.py", "--out", "/home/drip/figures"]
