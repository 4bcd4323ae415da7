import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.*;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.GroupSubscription;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.Subscription;
import org.apache.kafka.common.*;
import org.apache.kafka.coordinator.group.api.assignor.SubscribedTopicDescriber;
import org.apache.kafka.coordinator.group.api.assignor.SubscriptionType;
import org.apache.kafka.coordinator.group.assignor.UniformAssignor;
import org.apache.kafka.coordinator.group.modern.Assignment;
import org.apache.kafka.coordinator.group.modern.GroupSpecImpl;
import org.apache.kafka.coordinator.group.modern.MemberSubscriptionAndAssignmentImpl;

/**
 * Runs Kafka's own assignors with no broker. It answers each JSON request on standard input with
 * one round's plan and the time of the call to assign. planner_test.go has the fields.
 */
final class Planner {
  record Topic(String name, int[] owners, List<List<String>> racks) {}

  record Consumer(String id, String instanceId, String rack, int subscription) {}

  record Request(String assignor, List<Topic> topics, List<List<String>> subscriptions, List<Consumer> members, long benchTime) {}

  record Response(int[][] owners, long time) {}

  private final Request request;
  private final Map<String, Integer> topicIndexes = new HashMap<>();
  private final int[][] owners;
  private long time;

  public static void main(String[] args) throws Exception {
    var json = new ObjectMapper();
    var requests = json.readerFor(Request.class).<Request>readValues(System.in);
    while (requests.hasNextValue()) {
      var planner = new Planner(requests.nextValue());
      if (planner.request.assignor.equals(UniformAssignor.NAME)) planner.planOnBroker();
      else planner.planOnClient();
      System.out.println(json.writeValueAsString(new Response(planner.owners, planner.time)));
    }
  }

  private Planner(Request request) {
    this.request = request;
    owners = new int[request.topics.size()][];
    for (int t = 0; t < owners.length; t++) {
      topicIndexes.put(request.topics.get(t).name, t);
      owners[t] = new int[request.topics.get(t).owners.length];
      Arrays.fill(owners[t], -1);
    }
  }

  private void planOnClient() {
    var assignor = ConsumerPartitionAssignor.getAssignorInstances(List.of(request.assignor), Map.of()).get(0);
    var owned = request.members.stream().map(m -> new ArrayList<TopicPartition>()).toList();
    var partitions = new ArrayList<PartitionInfo>();
    var nodes = new HashMap<String, Node>();
    for (var topic : request.topics) {
      for (int p = 0; p < topic.owners.length; p++) {
        if (topic.owners[p] >= 0) owned.get(topic.owners[p]).add(new TopicPartition(topic.name, p));
        var replicas = (topic.racks == null ? List.of("") : topic.racks.get(p)).stream()
            .map(rack -> nodes.computeIfAbsent(rack, r -> new Node(nodes.size(), "broker", 1, toOptional(r).orElse(null))))
            .toArray(Node[]::new);
        partitions.add(new PartitionInfo(topic.name, p, replicas[0], replicas, replicas));
      }
    }
    var cluster = new Cluster("cluster", nodes.values(), partitions, Set.of(), Set.of());
    var group = new HashMap<String, Subscription>();
    for (var member : request.members) {
      var ownedPartitions = List.copyOf(owned.get(group.size()));
      var topics = List.copyOf(request.subscriptions.get(member.subscription));
      var subscription = new Subscription(topics, null, ownedPartitions, ownedPartitions.isEmpty() ? -1 : 1, toOptional(member.rack));
      subscription.setGroupInstanceId(toOptional(member.instanceId));
      group.put(member.id, subscription);
    }

    var plan = measureMinDuration(() -> assignor.assign(cluster, new GroupSubscription(group))).groupAssignment();
    for (int m = 0; m < request.members.size(); m++) {
      for (var p : plan.get(request.members.get(m).id).partitions()) {
        owners[topicIndexes.get(p.topic())][p.partition()] = m;
      }
    }
  }

  private void planOnBroker() {
    var owned = request.members.stream().map(m -> new HashMap<Uuid, Set<Integer>>()).toList();
    var inverted = new HashMap<Uuid, Map<Integer, String>>();
    for (int t = 0; t < owners.length; t++) {
      var id = createTopicId(t);
      var previous = request.topics.get(t).owners;
      for (int p = 0; p < previous.length; p++) {
        if (previous[p] < 0) continue;
        owned.get(previous[p]).computeIfAbsent(id, k -> new HashSet<>()).add(p);
        inverted.computeIfAbsent(id, k -> new HashMap<>()).put(p, request.members.get(previous[p]).id);
      }
    }
    var subscriptions = request.subscriptions.stream()
        .map(names -> new HashSet<>(names.stream().map(name -> createTopicId(topicIndexes.get(name))).toList())).toList();
    var members = new HashMap<String, MemberSubscriptionAndAssignmentImpl>();
    for (var member : request.members) {
      members.put(member.id, new MemberSubscriptionAndAssignmentImpl(toOptional(member.rack), toOptional(member.instanceId),
          subscriptions.get(member.subscription), new Assignment(owned.get(members.size()))));
    }
    var type = subscriptions.size() == 1 ? SubscriptionType.HOMOGENEOUS : SubscriptionType.HETEROGENEOUS;
    var group = new GroupSpecImpl(members, type, inverted);
    var topics = new SubscribedTopicDescriber() {
      public int numPartitions(Uuid topic) { return owners[parseTopicIndex(topic)].length; }

      public Set<String> racksForPartition(Uuid topic, int partition) { return Set.of(); }
    };

    var plan = measureMinDuration(() -> new UniformAssignor().assign(group, topics)).members();
    for (int m = 0; m < request.members.size(); m++) {
      for (var entry : plan.get(request.members.get(m).id).partitions().entrySet()) {
        for (int p : entry.getValue()) owners[parseTopicIndex(entry.getKey())][p] = m;
      }
    }
  }

  /** Repeats work for request.benchTime nanoseconds and stores the minimum duration in time. */
  private <T> T measureMinDuration(Supplier<T> work) {
    time = Long.MAX_VALUE;
    for (long end = System.nanoTime() + request.benchTime; ; ) {
      long start = System.nanoTime();
      T result = work.get();
      time = Math.min(time, System.nanoTime() - start);
      if (System.nanoTime() >= end) return result;
    }
  }

  /** The high bits are scattered, as a real ID's are, so that hash tables behave the same. */
  private static Uuid createTopicId(int number) { return new Uuid((number + 1) * 0x9E3779B97F4A7C15L, number); }

  private static int parseTopicIndex(Uuid id) { return (int) id.getLeastSignificantBits(); }

  private static Optional<String> toOptional(String value) { return Optional.of(value).filter(v -> !v.isEmpty()); }
}
