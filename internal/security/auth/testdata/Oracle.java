import java.io.*;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.ExecutionException;
import javax.security.auth.x500.X500Principal;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.security.ssl.SslPrincipalMapper;

/** Answers the questions of kafka_test.go. Each is a line of URL-encoded pairs. */
public class Oracle {
    public static void main(String[] args) throws Exception {
        var in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            var question = new Properties();
            for (String pair : line.split("&")) {
                String[] parts = pair.split("=", 2);
                question.put(parts[0], URLDecoder.decode(parts[1], StandardCharsets.UTF_8));
            }
            System.out.writeBytes((answer(question) + "\n").getBytes(StandardCharsets.UTF_8));
        }
        System.out.flush();
    }

    static String answer(Properties q) throws Exception {
        if (q.containsKey("subject")) {
            return new X500Principal(HexFormat.of().parseHex(q.getProperty("subject"))).getName();
        }
        if (q.containsKey("rules")) {
            return SslPrincipalMapper.fromRules(q.getProperty("rules")).getName(q.getProperty("dn"));
        }
        try (Admin admin = Admin.create(q)) {
            return admin.describeCluster().clusterId().get();
        } catch (ExecutionException e) {
            return e.getCause().getClass().getSimpleName();
        }
    }
}
