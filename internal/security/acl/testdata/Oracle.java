import java.io.*;
import java.lang.reflect.*;
import java.net.InetAddress;
import java.util.*;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.metrics.internals.PluginMetricsImpl;
import org.apache.kafka.common.resource.*;
import org.apache.kafka.common.utils.internals.SecurityUtils;
import org.apache.kafka.controller.AclControlManager;
import org.apache.kafka.metadata.authorizer.*;
import org.apache.kafka.server.authorizer.*;

/** Answers the questions of kafka_test.go, a line each, with Kafka's own classes. */
public class Oracle {
    static StandardAuthorizer authorizer;

    public static void main(String[] args) throws Exception {
        var in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            String[] f = line.split("\\|", -1);
            System.out.println(switch (f[0]) {
                case "reset" -> reset(f[1]);
                case "add" -> add(binding(f));
                case "check" -> check(f);
                case "match" -> filter(f).matches(binding(f));
                default -> validate(f);
            });
        }
    }

    static String reset(String allowEveryone) {
        authorizer = new StandardAuthorizer();
        authorizer.configure(Map.of("super.users", "User:root", "allow.everyone.if.no.acl.found", allowEveryone));
        authorizer.withPluginMetrics(new PluginMetricsImpl(new Metrics(), Map.of()));
        authorizer.completeInitialLoad();
        return "ok";
    }

    static String add(AclBinding binding) {
        authorizer.addAcl(Uuid.randomUuid(), StandardAcl.fromAclBinding(binding));
        return "ok";
    }

    static String check(String[] f) {
        var context = (AuthorizableRequestContext) Proxy.newProxyInstance(
            Oracle.class.getClassLoader(), new Class<?>[] {AuthorizableRequestContext.class},
            (proxy, method, args) -> switch (method.getName()) {
                case "principal" -> SecurityUtils.parseKafkaPrincipal(f[3]);
                case "clientAddress" -> InetAddress.getByName(f[4]);
                default -> throw new UnsupportedOperationException(method.getName());
            });
        var resource = new ResourcePattern(ResourceType.fromCode(code(f[1])), f[2], PatternType.LITERAL);
        var action = new Action(AclOperation.fromCode(code(f[5])), resource, 1, false, false);
        return authorizer.authorize(context, List.of(action)).get(0).name().toLowerCase();
    }

    static String validate(String[] f) throws Exception {
        Method validate = AclControlManager.class.getDeclaredMethod("validateNewAcl", AclBinding.class, boolean.class);
        validate.setAccessible(true);
        try {
            validate.invoke(null, binding(f), Boolean.parseBoolean(f[8]));
            return "valid";
        } catch (IllegalArgumentException | InvocationTargetException e) {
            return e.getCause() instanceof UnsupportedVersionException ? "unsupported" : "invalid";
        }
    }

    static AclBinding binding(String[] f) {
        return new AclBinding(
            new ResourcePattern(ResourceType.fromCode(code(f[1])), f[2], PatternType.fromCode(code(f[3]))),
            new AccessControlEntry(f[4], f[5], AclOperation.fromCode(code(f[6])), AclPermissionType.fromCode(code(f[7]))));
    }

    static AclBindingFilter filter(String[] f) {
        return new AclBindingFilter(
            new ResourcePatternFilter(ResourceType.fromCode(code(f[8])), orNull(f[9]), PatternType.fromCode(code(f[10]))),
            new AccessControlEntryFilter(orNull(f[11]), orNull(f[12]), AclOperation.fromCode(code(f[13])), AclPermissionType.fromCode(code(f[14]))));
    }

    static byte code(String text) { return Byte.parseByte(text); }

    static String orNull(String text) { return text.equals("null") ? null : text; }
}
