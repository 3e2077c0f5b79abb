import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;

/** Counts the values in the topic "words", once under each group protocol. Takes a broker and a directory for its state. */
public class Counter {
    public static void main(String[] args) {
        for (String protocol : new String[] {"classic", "streams"}) {
            Properties settings = new Properties();
            settings.put("application.id", protocol);
            settings.put("group.protocol", protocol);
            settings.put("bootstrap.servers", args[0]);
            settings.put("state.dir", args[1]);
            settings.put("default.key.serde", Serdes.StringSerde.class);
            settings.put("default.value.serde", Serdes.StringSerde.class);
            settings.put("dsl.store.suppliers.class", "org.apache.kafka.streams.state.BuiltInDslStoreSuppliers$InMemoryDslStoreSuppliers");
            settings.put("commit.interval.ms", "100");

            StreamsBuilder builder = new StreamsBuilder();
            builder.<String, String>stream("words")
                .groupBy((key, word) -> word, Grouped.as("words"))
                .count(Materialized.as("counts"))
                .toStream()
                .foreach((word, count) -> System.out.println(protocol + " counted " + word + " " + count));
            KafkaStreams streams = new KafkaStreams(builder.build(), settings);
            streams.setStateListener((state, before) -> System.out.println(protocol + " is " + state));
            streams.start();
        }
    }
}
