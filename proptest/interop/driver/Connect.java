import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.utils.Utils;

/** Connects with each properties file, as Kafka's tools do, and prints "FILE ok" or "FILE" and the error. */
public final class Connect {
  public static void main(String[] paths) throws Exception {
    for (String path : paths) {
      try (Admin admin = Admin.create(Utils.loadProps(path))) {
        admin.describeCluster().nodes().get();
        System.out.println(path + " ok");
      } catch (KafkaException | ExecutionException e) {
        System.out.println(path + " " + e + ": " + e.getCause());
      }
    }
  }
}
