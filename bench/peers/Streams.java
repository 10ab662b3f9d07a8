import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.ValueMapper;
import org.apache.kafka.streams.processor.api.FixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * Kafka Streams with exactly-once on. Each line of stdin starts an application, and the next line
 * closes it, which is acknowledged with a line on stdout. So the JVM can stay warm between runs.
 *
 * <p>The words of the first line are separated by tabs: settings as NAME=VALUE, an empty word, and
 * TOPIC STEP TOPIC [STEP TOPIC]... A step is "echo", "key_filter", or the path of a module.
 */
public final class Streams {
    private static final String STORE = "seen";

    private Streams() {}

    /** Hands a module of the stream protocol one record at a time, and takes one output. */
    private static final class LockStep implements ValueMapper<byte[], byte[]> {
        private final OutputStream requests;
        private final InputStream answers;
        private final byte[] answer = new byte[1 << 16];

        LockStep(String path) throws IOException {
            ProcessBuilder builder = new ProcessBuilder(path);
            builder.environment().put("ETL_PROTOCOL", "stream");
            Process module = builder.redirectError(ProcessBuilder.Redirect.INHERIT).start();
            requests = module.getOutputStream();
            answers = module.getInputStream();
        }

        @Override
        public byte[] apply(byte[] record) {
            try {
                requests.write(record);
                requests.write('\n');
                requests.flush();
                return readAnswer();
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }

        private byte[] readAnswer() throws IOException {
            int size = 0;
            do {
                int count = answers.read(answer, size, answer.length - size);
                if (count <= 0) {
                    throw new EOFException("the module gave no answer, or too long a one");
                }
                size += count;
            } while (answer[size - 1] != 0);
            return Arrays.copyOf(answer, size - "\n\0".length());
        }
    }

    /** Passes the first record of each key. */
    private static final class KeyFilter implements FixedKeyProcessor<byte[], byte[], byte[]> {
        private static final byte[] SEEN = {1};
        private FixedKeyProcessorContext<byte[], byte[]> context;
        private KeyValueStore<byte[], byte[]> store;

        @Override
        public void init(FixedKeyProcessorContext<byte[], byte[]> given) {
            context = given;
            store = given.getStateStore(STORE);
        }

        @Override
        public void process(FixedKeyRecord<byte[], byte[]> record) {
            if (store.putIfAbsent(record.key(), SEEN) == null) {
                context.forward(record);
            }
        }
    }

    private static KStream<byte[], byte[]> through(
            StreamsBuilder builder, String topic, String step) throws IOException {
        KStream<byte[], byte[]> input = builder.stream(topic);
        switch (step) {
            case "echo":
                return input.mapValues(value -> value);
            case "key_filter":
                builder.addStateStore(Stores.keyValueStoreBuilder(
                        Stores.persistentKeyValueStore(STORE),
                        Serdes.ByteArray(),
                        Serdes.ByteArray()));
                return input.processValues(KeyFilter::new, STORE);
            default:
                return input.mapValues(new LockStep(step));
        }
    }

    private static Properties settings(String[] words) {
        Properties settings = new Properties();
        settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
        settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class);
        settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class);
        for (String word : words) {
            String[] pair = word.split("=", 2);
            settings.put(pair[0], pair[1]);
        }
        return settings;
    }

    private static KafkaStreams application(String line) throws IOException {
        String[] halves = line.split("\t\t");
        String[] route = halves[1].split("\t");
        StreamsBuilder builder = new StreamsBuilder();
        for (int i = 0; i + 2 < route.length; i += 2) {
            through(builder, route[i], route[i + 1]).to(route[i + 2]);
        }
        KafkaStreams streams = new KafkaStreams(builder.build(), settings(halves[0].split("\t")));
        streams.setStateListener((state, before) -> {
            if (state == KafkaStreams.State.ERROR) {
                Runtime.getRuntime().halt(1);
            }
        });
        return streams;
    }

    public static void main(String[] arguments) throws IOException {
        BufferedReader orders =
                new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = orders.readLine(); line != null; line = orders.readLine()) {
            try (KafkaStreams streams = application(line)) {
                streams.start();
                orders.readLine();
            }
            ProcessHandle.current().children().forEach(ProcessHandle::destroy);
            System.out.println("closed");
        }
    }
}
