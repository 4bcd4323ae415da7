"""A stock librdkafka consumer, with the arguments and reports of Member.java."""

import sys

from confluent_kafka import Consumer, KafkaException


def report_event(*words):
    print(*words, flush=True)
    return input() == "continue"


def create_callback(verb):
    def callback(_consumer, partitions):
        for topic in {p.topic for p in partitions}:
            report_event(verb, topic, *(p.partition for p in partitions if p.topic == topic))

    return callback


consumer = Consumer(dict(setting.split("=", 1) for setting in sys.argv[2:]))
consumer.subscribe(sys.argv[1].split(","), on_assign=create_callback("acquire"), on_revoke=create_callback("release"))
while report_event("poll"):
    message = consumer.poll(0.1)
    if message is None:
        continue
    if message.error():
        raise KafkaException(message.error())
    report_event("record", message.topic(), message.partition(), message.offset())
consumer.close()
