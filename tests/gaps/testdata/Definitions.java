import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import kafka.server.KafkaConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.server.common.Feature;
import org.apache.kafka.server.common.MetadataVersion;
import org.apache.kafka.storage.internals.log.LogConfig;

/** Prints, as JSON, what Kafka defines in classes and not in schemas. The argument is the oldest level of interest. */
public class Definitions {
    public static void main(String[] args) throws Exception {
        var features = new TreeMap<String, Short>();
        Feature.PRODUCTION_FEATURES.forEach(f -> features.put(f.featureName(), f.latestProduction()));
        new ObjectMapper().writeValue(System.out,
            Map.of("Levels", levels(Integer.parseInt(args[0])), "Features", features, "ControlTypes", controlTypes(), "Resources", resources()));
    }

    static List<Object> levels(int oldest) throws Exception {
        var levels = new ArrayList<Object>();
        for (var level : MetadataVersion.VERSIONS) {
            if (!level.isProduction() || level.featureLevel() < oldest) continue;
            var records = new TreeMap<String, Object>();
            for (var method : MetadataVersion.class.getMethods()) {
                String name = method.getName();
                if (name.endsWith("RecordVersion") && method.getReturnType() == short.class) {
                    records.put(Character.toUpperCase(name.charAt(0)) + name.substring(1).replaceAll("Version$", ""), method.invoke(level));
                }
            }
            var defaults = new TreeMap<String, Short>();
            Feature.PRODUCTION_FEATURES.forEach(f -> defaults.put(f.featureName(), f.defaultLevel(level)));
            levels.add(Map.of("Level", level.featureLevel(), "Name", level.version(), "ChangesMetadata", level.didMetadataChange(),
                "Records", records, "Defaults", defaults));
        }
        return levels;
    }

    static Map<String, Object> controlTypes() throws Exception {
        Class<?> types;
        try {
            types = Class.forName("org.apache.kafka.common.record.internal.ControlRecordType");
        } catch (ClassNotFoundException e) {
            types = Class.forName("org.apache.kafka.common.record.ControlRecordType");
        }
        var ids = new TreeMap<String, Object>();
        for (var type : types.getEnumConstants()) ids.put(type.toString(), types.getMethod("type").invoke(type));
        return ids;
    }

    static List<Object> resources() throws Exception {
        var resources = new ArrayList<Object>();
        for (var type : ConfigResource.Type.values()) {
            if (type.name().equals("UNKNOWN") || type.name().equals("BROKER_LOGGER")) continue;
            Map<String, ConfigDef.ConfigKey> keys = switch (type.name()) {
                case "TOPIC" -> LogConfig.configKeys();
                case "BROKER" -> KafkaConfig.configDef().configKeys();
                case "GROUP" -> keysOf("coordinator.group.GroupConfig");
                case "CLIENT_METRICS" -> keysOf("server.metrics.ClientMetricsConfigs");
                default -> Map.of();
            };
            var rows = new TreeMap<String, String>();
            keys.forEach((name, key) -> rows.put(name, String.join("\t", name, key.type.name(),
                key.hasDefault() ? ConfigDef.convertToString(key.defaultValue, key.type) : null, key.internalConfig ? "internal" : "public")));
            resources.add(Map.of("ID", type.id(), "Name", type.name(), "Keys", rows));
        }
        return resources;
    }

    /** Finds a class's definitions, which some releases keep private. */
    static Map<String, ConfigDef.ConfigKey> keysOf(String className) throws Exception {
        for (var field : Class.forName("org.apache.kafka." + className).getDeclaredFields()) {
            if (field.getType() == ConfigDef.class) {
                field.setAccessible(true);
                return ((ConfigDef) field.get(null)).configKeys();
            }
        }
        throw new NoSuchFieldException(className);
    }
}
