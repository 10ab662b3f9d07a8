import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.formats.common.TimestampFormat;
import org.apache.flink.formats.json.JsonParserRowDataDeserializationSchema;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamStatementSet;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.util.Collector;

/**
 * A local Flink cluster that runs SQL. Its arguments are settings, as NAME=VALUE.
 *
 * <p>Each line on stdin names scripts, which are planned as a job each and then run together. When
 * they have ended it prints the seconds that they ran, and how many window joins they had. A script
 * has these lines. Tabs separate words, there and on stdin.
 *
 * <pre>
 * set NAME VALUE
 * sql STATEMENT
 * socket NAME PORT ROW_TYPE TIME WATERMARK   a table of the JSON Lines that a loopback port gives
 * insert PLACE QUERY                         into a file: URI, or onto stderr after this prefix
 * </pre>
 */
public final class Flink {
    private static final ClassLoader LOADER = Flink.class.getClassLoader();

    private Flink() {}

    /** What {@code 'format' = 'json'} does. Flink has no SQL connector for sockets. */
    private static final class Parse extends RichFlatMapFunction<String, RowData> {
        private static final long serialVersionUID = 1;
        private final JsonParserRowDataDeserializationSchema json;

        Parse(RowType type) {
            json = new JsonParserRowDataDeserializationSchema(
                    type, InternalTypeInfo.of(type), false, false, TimestampFormat.SQL);
        }

        @Override
        public void open(OpenContext context) throws Exception {
            json.open(null);
        }

        @Override
        public void flatMap(String line, Collector<RowData> out) throws IOException {
            json.deserialize(line.getBytes(StandardCharsets.UTF_8), out);
        }
    }

    private static void addSocket(
            StreamExecutionEnvironment streams, StreamTableEnvironment tables, String[] words) {
        var type = (RowType) LogicalTypeParser.parse(words[3], LOADER);
        var rows = streams.socketTextStream("127.0.0.1", Integer.parseInt(words[2]))
                .flatMap(new Parse(type), InternalTypeInfo.of(type))
                .setParallelism(1);
        var schema = Schema.newBuilder().columnByExpression("t", words[4]).watermark("t", words[5]);
        tables.createTemporaryView(words[1], rows, schema.build());
    }

    private static TableDescriptor sink(String place) {
        var sink = place.startsWith("file:")
                ? TableDescriptor.forConnector("filesystem").format("json").option("path", place)
                : TableDescriptor.forConnector("print")
                        .option("standard-error", "true")
                        .option("print-identifier", place);
        return sink.build();
    }

    private static StreamGraph plan(Configuration settings, Path script) throws IOException {
        var streams = new StreamExecutionEnvironment(new Configuration(settings));
        var tables = StreamTableEnvironment.create(streams);
        tables.getConfig().addConfiguration(settings);
        StreamStatementSet inserts = tables.createStatementSet();
        for (String line : Files.readAllLines(script)) {
            String[] words = line.split("\t");
            switch (words[0]) {
                case "set" -> tables.getConfig().set(words[1], words[2]);
                case "sql" -> tables.executeSql(words[1]);
                case "socket" -> addSocket(streams, tables, words);
                case "insert" -> inserts.add(tables.sqlQuery(words[2]).insertInto(sink(words[1])));
                default -> throw new IllegalArgumentException(line);
            }
        }
        streams.configure(tables.getConfig().getConfiguration());
        inserts.attachAsDataStream();
        return streams.getStreamGraph();
    }

    private static long cpuMillis() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis();
    }

    /**
     * A job that has done its work may sit until the next periodic checkpoint commits its files.
     * That wait must not count against its rate, so an idle cluster is asked for one at once.
     */
    private static void await(MiniCluster cluster, JobGraph job) throws Exception {
        var result = cluster.requestJobResult(job.getJobID());
        while (true) {
            long before = cpuMillis();
            try {
                // This throws if the job has failed.
                result.get(100, TimeUnit.MILLISECONDS).toJobExecutionResult(LOADER);
                return;
            } catch (TimeoutException stillRunning) {
                if (cpuMillis() - before <= 10) {
                    cluster.triggerCheckpoint(job.getJobID());
                }
            }
        }
    }

    private static String run(MiniCluster cluster, Configuration settings, String[] scripts)
            throws Exception {
        List<JobGraph> jobs = new ArrayList<>();
        long joins = 0;
        for (String script : scripts) {
            StreamGraph graph = plan(settings, Path.of(script));
            joins += graph.getStreamNodes().stream()
                    .filter(node -> node.getOperatorName().startsWith("WindowJoin"))
                    .count();
            jobs.add(graph.getJobGraph());
        }
        long began = System.nanoTime();
        for (JobGraph job : jobs) {
            cluster.submitJob(job).get();
        }
        for (JobGraph job : jobs) {
            await(cluster, job);
        }
        return (System.nanoTime() - began) / 1e9 + " " + joins;
    }

    public static void main(String[] args) {
        Map<String, String> given = new HashMap<>();
        for (String arg : args) {
            String[] pair = arg.split("=", 2);
            given.put(pair[0], pair[1]);
        }
        Configuration settings = Configuration.fromMap(given);
        int slots = Integer.parseInt(given.get("taskmanager.numberOfTaskSlots"));
        var cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                .setConfiguration(settings)
                .setNumSlotsPerTaskManager(slots)
                .build());
        var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        try {
            cluster.start();
            for (String line; (line = lines.readLine()) != null; ) {
                System.out.println(run(cluster, settings, line.split("\t")));
            }
        } catch (Exception error) {
            error.printStackTrace();
            // The cluster's threads would keep the JVM alive.
            System.exit(1);
        }
        System.exit(0);
    }
}
