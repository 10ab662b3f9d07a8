// Gives scripts to Pig's own command line, many in one JVM. See scripts/pig.

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.log4j.PropertyConfigurator;
import org.apache.pig.PigRunner;

public class PigBatch {
    // Small buffers and no waiting. None of these changes a result.
    private static final String SETTINGS = String.join("\n",
        "fs.file.impl=PigBatch$Disk",
        "mapreduce.task.io.sort.mb=2",
        "mapreduce.client.completion.pollinterval=5",
        "mapreduce.client.progressmonitor.pollinterval=5",
        "pig.jobcontrol.sleep=10",
        "pig.script.info.enabled=false");
    private static final String LOGGING = String.join("\n",
        "log4j.rootLogger=WARN,all",
        "log4j.logger.org.apache.pig=WARN",
        "log4j.appender.all=org.apache.log4j.ConsoleAppender",
        "log4j.appender.all.target=System.err",
        "log4j.appender.all.follow=true",
        "log4j.appender.all.layout=org.apache.log4j.SimpleLayout");
    private static final String WORK = System.getProperty("java.io.tmpdir");

    // Without its native library, Hadoop starts a chmod for each file that it makes.
    public static class Disk extends LocalFileSystem {
        public Disk() {
            super(new RawLocalFileSystem() {
                @Override
                public void setPermission(Path path, FsPermission permission) {
                    File file = pathToFile(path);
                    file.setReadable(false, false);
                    file.setWritable(false, false);
                    file.setExecutable(false, false);
                    file.setReadable(true);
                    file.setWritable(true);
                    file.setExecutable(file.isDirectory());
                }
            });
        }
    }

    private static String save(String name, String text) throws IOException {
        return Files.writeString(new File(WORK, name).toPath(), text).toString();
    }

    private static boolean run(File script) throws IOException {
        Configuration disk = new Configuration();
        disk.set("fs.file.impl", Disk.class.getName());
        FileSystem.getLocal(disk).setWorkingDirectory(new Path(script.getParent()));
        String folders = "\nhadoop.tmp.dir=" + WORK + "\npig.temp.dir=" + WORK
            + "\nmapreduce.jobtracker.staging.root.dir=" + WORK;
        List<String> words = new ArrayList<>(List.of("-x", "local", "-d", "WARN",
            "-4", WORK + "/logging", "-P", save("settings", SETTINGS + folders),
            "-l", script + ".trace"));
        if (new File(script + ".params").exists())
            words.addAll(List.of("-m", script + ".params"));
        words.addAll(List.of("-f", script.getPath()));
        try (PrintStream out = new PrintStream(script + ".out", "UTF-8");
             PrintStream log = new PrintStream(script + ".log", "UTF-8")) {
            System.setOut(out);
            System.setErr(log);
            return PigRunner.run(words.toArray(new String[0]), null).getReturnCode() == 0;
        }
    }

    public static void main(String[] args) throws IOException {
        PropertyConfigurator.configure(save("logging", LOGGING));
        PrintStream out = System.out, err = System.err;
        Iterable<String> scripts = args.length > 0 ? List.of(args)
            : new BufferedReader(new InputStreamReader(System.in)).lines()::iterator;
        int status = 0;
        for (String script : scripts) {
            boolean ok = false;
            try {
                ok = run(new File(script).getAbsoluteFile());
            } catch (IOException | RuntimeException e) {
                e.printStackTrace(err);
            }
            out.println((ok ? "ok " : "failed ") + script);
            status |= ok ? 0 : 1;
        }
        System.exit(status);
    }
}
