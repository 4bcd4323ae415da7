import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Properties;
import java.util.Scanner;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * A stock Java consumer. Its arguments are the topics, joined by commas, and then settings as
 * key=value. It reports in the lines that process_test.go describes.
 */
final class Member implements ConsumerRebalanceListener {
  private final Scanner replies = new Scanner(System.in);

  public static void main(String[] args) {
    var settings = new Properties();
    for (var setting : List.of(args).subList(1, args.length)) {
      var parts = setting.split("=", 2);
      settings.put(parts[0], parts[1]);
    }
    var member = new Member();
    var bytes = new ByteArrayDeserializer();
    try (var consumer = new KafkaConsumer<>(settings, bytes, bytes)) {
      consumer.subscribe(List.of(args[0].split(",")), member);
      while (member.reportEvent("poll")) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          member.reportEvent("record " + record.topic() + " " + record.partition() + " " + record.offset());
        }
      }
    }
  }

  @Override
  public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
    reportEvent("acquire", partitions);
  }

  @Override
  public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
    reportEvent("release", partitions);
  }

  private void reportEvent(String verb, Collection<TopicPartition> partitions) {
    partitions.stream()
        .collect(groupingBy(TopicPartition::topic, mapping(p -> " " + p.partition(), joining())))
        .forEach((topic, numbers) -> reportEvent(verb + " " + topic + numbers));
  }

  private boolean reportEvent(String line) {
    System.out.println(line);
    return replies.nextLine().equals("continue");
  }
}
