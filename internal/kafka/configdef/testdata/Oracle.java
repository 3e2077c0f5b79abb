import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import kafka.server.ControllerConfigurationValidator;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.server.config.ServerTopicConfigSynonyms;
import org.apache.kafka.storage.internals.log.LogConfig;

/** Answers each line of input with one line, from Kafka's own classes. Maps come as URL queries. */
public class Oracle {
    static final Map<String, KafkaConfig> NODES = new HashMap<>();

    public static void main(String[] args) throws Exception {
        var in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            String[] f = line.split("\t", -1);
            System.out.println(switch (f[0]) {
                case "keys" -> keys(resource(f[1]));
                case "validate" -> validate(resource(f[1]), f[2], map(f[3]), map(f[4]));
                case "effective" -> effective(map(f[1]), map(f[2]), map(f[3]), map(f[4]));
                default -> throw new IllegalArgumentException(line);
            });
        }
    }

    static ConfigResource.Type resource(String id) {
        return ConfigResource.Type.forId(Byte.parseByte(id));
    }

    static Map<String, String> map(String query) {
        var map = new HashMap<String, String>();
        for (String pair : query.split("&")) {
            String[] kv = pair.split("=", -1);
            if (kv.length == 2) map.put(kv[0], URLDecoder.decode(kv[1], StandardCharsets.UTF_8));
        }
        return map;
    }

    /** Finds a class's definitions, which some releases keep private. */
    static ConfigDef definitions(String className) throws Exception {
        for (var field : Class.forName("org.apache.kafka." + className).getDeclaredFields()) {
            if (field.getType() == ConfigDef.class) {
                field.setAccessible(true);
                return (ConfigDef) field.get(null);
            }
        }
        throw new NoSuchFieldException(className);
    }

    static String keys(ConfigResource.Type type) throws Exception {
        var keys = switch (type.name()) {
            case "TOPIC" -> LogConfig.configKeys();
            case "GROUP" -> definitions("coordinator.group.GroupConfig").configKeys();
            case "CLIENT_METRICS" -> definitions("server.metrics.ClientMetricsConfigs").configKeys();
            default -> KafkaConfig.configDef().configKeys();
        };
        var out = new StringBuilder();
        for (var key : new TreeMap<>(keys).values()) {
            String value = key.hasDefault() ? ConfigDef.convertToString(key.defaultValue, key.type) : null;
            out.append(key.name + " " + key.type + " " + value + " " + key.internalConfig);
            var synonyms = ServerTopicConfigSynonyms.ALL_TOPIC_CONFIG_SYNONYMS.get(key.name);
            if (type == ConfigResource.Type.TOPIC && synonyms != null) {
                synonyms.forEach(s -> out.append(" " + s.name() + "*" + s.converter().apply("1")));
            }
            out.append("\t");
        }
        return out.toString().strip();
    }

    static KafkaConfig node(String query) {
        var props = map(query);
        props.putAll(Map.of("process.roles", "controller", "node.id", "1", "listeners", "CONTROLLER://localhost:9093",
            "controller.listener.names", "CONTROLLER", "controller.quorum.voters", "1@localhost:9093"));
        return new KafkaConfig(props, false);
    }

    static short validate(ConfigResource.Type type, String node, Map<String, String> old, Map<String, String> config) {
        var validator = new ControllerConfigurationValidator(NODES.computeIfAbsent(node, Oracle::node));
        try {
            validator.validate(new ConfigResource(type, "1"), config, old);
            return 0;
        } catch (ConfigException e) {
            return Errors.INVALID_CONFIG.code();
        } catch (RuntimeException e) {
            return Errors.forException(e).code();
        }
    }

    static String effective(Map<String, String> fixed, Map<String, String> cluster, Map<String, String> node, Map<String, String> topic) {
        return new TreeMap<>(KafkaRaftServer.configSchema().resolveEffectiveTopicConfigs(fixed, cluster, node, topic)).values().stream()
            .map(e -> e.name() + " " + e.value() + " " + e.source()).collect(Collectors.joining("\t"));
    }
}
