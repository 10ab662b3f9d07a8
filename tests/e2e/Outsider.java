import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.resource.*;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Kafka's own Java client, for outsider.py. It answers each line of words with one line. Bytes are
 * in hexadecimal, and "-" is null.
 */
public class Outsider {
    static String brokers;
    static Admin admin;
    static Producer<byte[], byte[]> producer;

    static byte[] bytes(String word) {
        return word.equals("-") ? null : HexFormat.of().parseHex(word);
    }

    static Map<String, String> settings(String[] words, int first) {
        var settings = new HashMap<String, String>();
        for (int i = first; i < words.length; i += 2) {
            settings.put(words[i], words[i + 1]);
        }
        return settings;
    }

    static void connect(Map<String, String> settings) {
        if (producer != null) {
            producer.close();
        }
        var all = new HashMap<String, Object>(settings);
        all.put("bootstrap.servers", brokers);
        // If a new partition refuses one batch and takes the next, the first is retried for ever.
        all.put("max.in.flight.requests.per.connection", "1");
        producer = new KafkaProducer<>(all, new ByteArraySerializer(), new ByteArraySerializer());
        if (settings.containsKey("transactional.id")) {
            producer.initTransactions();
        }
    }

    static void send(String[] words) {
        var record = new ProducerRecord<>(words[1], bytes(words[2]), bytes(words[3]));
        for (int i = 4; i < words.length; i += 2) {
            record.headers().add(words[i], bytes(words[i + 1]));
        }
        producer.send(record, (sent, failure) -> {
            if (failure != null) {
                failure.printStackTrace();
                Runtime.getRuntime().halt(1);
            }
        });
    }

    static void allow(String[] words) throws Exception {
        var pattern = new ResourcePattern(
            ResourceType.valueOf(words[2]), words[4], PatternType.valueOf(words[3]));
        var bindings = new ArrayList<AclBinding>();
        for (int i = 5; i < words.length; i++) {
            bindings.add(new AclBinding(pattern, new AccessControlEntry(
                "User:" + words[1], "*", AclOperation.valueOf(words[i]), AclPermissionType.ALLOW)));
        }
        admin.createAcls(bindings).all().get();
        while (!admin.describeAcls(AclBindingFilter.ANY).values().get().containsAll(bindings)) {
            Thread.sleep(10);
        }
    }

    static void awaitPartitions(String topic, int count) throws Exception {
        while (!admin.listTopics().names().get().contains(topic)
            || admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions()
                .size() < count) {
            Thread.sleep(10);
        }
    }

    static String obey(String[] words) throws Exception {
        switch (words[0]) {
            case "create" -> {
                int count = Integer.parseInt(words[2]);
                var topic = new NewTopic(words[1], count, (short) 1).configs(settings(words, 3));
                admin.createTopics(List.of(topic)).all().get();
                awaitPartitions(words[1], count);
            }
            case "grow" -> {
                int count = Integer.parseInt(words[2]);
                admin.createPartitions(Map.of(words[1], NewPartitions.increaseTo(count)))
                    .all().get();
                awaitPartitions(words[1], count);
            }
            case "exists" -> {
                return String.valueOf(admin.listTopics().names().get().contains(words[1]));
            }
            case "allow" -> allow(words);
            case "connect" -> connect(settings(words, 1));
            case "send" -> send(words);
            case "flush" -> producer.flush();
            case "begin" -> producer.beginTransaction();
            case "commit" -> producer.commitTransaction();
            case "abort" -> producer.abortTransaction();
            default -> throw new IllegalArgumentException(words[0]);
        }
        return "done";
    }

    public static void main(String[] arguments) {
        brokers = arguments[0];
        admin = Admin.create(Map.of("bootstrap.servers", brokers));
        try (var input = new BufferedReader(new InputStreamReader(System.in))) {
            for (String line; (line = input.readLine()) != null; ) {
                System.out.println(obey(line.split(" ", -1)));
            }
        } catch (Exception failure) {
            failure.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }
}
