//go:build kafka

package configdef

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

// question is a line for testdata/Oracle.java, with our own answer to it.
type question struct{ text, ours string }

var releases = flag.String("kafka", "3.9.2,4.0.2,4.4.0", "the releases to compare with, which scripts/fetch-kafka has fetched")

func TestAgainstKafka(t *testing.T) {
	for version := range strings.SplitSeq(*releases, ",") {
		release := NewestRelease
		for release > OldestRelease && !strings.HasPrefix(version, release.String()+".") {
			release--
		}
		t.Run(version, func(t *testing.T) { compare(t, version, release) })
	}
}

// resources lists those that are judged as by the release's controller. That of 3.9 has no
// group configs, and answers a malformed subscription to client metrics with an internal error.
func resources(release Release) []Resource {
	if release == Kafka39 {
		return []Resource{Topic}
	}
	return []Resource{Topic, Group, ClientMetrics}
}

func compare(t *testing.T, version string, release Release) {
	schema := mustNew(t, "").At(release)
	questions := slices.Concat(keyQuestions(schema), valueQuestions(schema), tieringQuestions(t, release), effectiveQuestions(t, release))
	for _, c := range verdicts {
		if slices.Contains(resources(release), c.resource) || release == NewestRelease {
			questions = append(questions, validation(mustNew(t, c.static).At(release), c.resource, c.static, pairs(c.old), pairs(c.config)))
		}
	}
	accepted := 0
	for i, theirs := range askKafka(t, version, questions) {
		if diff := gocmp.Diff(strings.Split(theirs, "\t"), strings.Split(questions[i].ours, "\t")); diff != "" {
			t.Errorf("%s (-Kafka +ours):\n%s", questions[i].text, diff)
		}
		if theirs == "0" {
			accepted++
		}
	}
	t.Logf("%d questions, %d configs accepted", len(questions), accepted)
}

func askKafka(t *testing.T, version string, questions []question) []string {
	t.Helper()
	home := cmp.Or(os.Getenv("CONTROLLERD_KAFKA_HOME"), filepath.Join(os.Getenv("HOME"), ".cache/controllerd/kafka"))
	var input, stderr bytes.Buffer
	for _, q := range questions {
		input.WriteString(q.text + "\n")
	}
	java := exec.CommandContext(t.Context(), "java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
		"-cp", filepath.Join(home, version, "libs/*"), "testdata/Oracle.java")
	java.Stdin, java.Stderr = &input, &stderr
	output, err := java.Output()
	answers := strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	if err != nil || len(answers) != len(questions) {
		t.Fatalf("%d answers to %d questions (has scripts/fetch-kafka run?): %v\n%s", len(answers), len(questions), err, &stderr)
	}
	return answers
}

func query(config map[string]string) string {
	values := url.Values{}
	for key, value := range config {
		values.Set(key, value)
	}
	return values.Encode()
}

func nullable(value string, null bool) string {
	if null {
		return "null"
	}
	return value
}

func keyQuestions(schema *Schema) (questions []question) {
	described := resources(schema.release)
	if schema.release == NewestRelease {
		described = append(described, Broker)
	}
	for _, resource := range described {
		var rows []string
		for _, key := range schema.Keys(resource) {
			row := fmt.Sprintf("%s %s %s %t", key.Name, key.Type, nullable(key.Default, key.NoDefault), key.Internal)
			for _, synonym := range key.synonyms {
				row += " " + synonym.name + "*" + synonym.convert("1")
			}
			rows = append(rows, row)
		}
		questions = append(questions, question{fmt.Sprintf("keys\t%d", resource), strings.Join(rows, "\t")})
	}
	return questions
}

func validation(schema *Schema, resource Resource, static string, old, config map[string]string) question {
	var code int16
	if refusal, ok := errors.AsType[*Error](schema.Validate(resource, "1", config, old)); ok {
		code = refusal.Code.Code
	}
	text := fmt.Sprintf("validate\t%d\t%s\t%s\t%s", resource, query(pairs(static)), query(old), query(config))
	return question{text, strconv.Itoa(int(code))}
}

// probes are tried on every key: each limit and its neighbours, and each
// syntax on which Go and Java might differ.
func probes() []string {
	values := []string{
		"", " ", "x", "null", " 5 ", "\t5\n", "\x015", "5\u00a0", "+5", "+-5", "-0", "05", "0x5", "1_0", "5L", "5 5", "5,5",
		"9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809",
		"0.5", ".5", "1.", ".", "1.0000001", "-0.0", "-0.1", "1e-3", "1E+0", "1e", "1e400", "1e-400", "0.5d", "0.5F", "0.5dd",
		"0x1p-1", "0x.8P0f", "0x0.8", "0x1_0p-9", "NaN", "-NaN", "nan", "NaNd", "Infinity", "-Infinity", "inf",
		"true", "TRUE", " False ", "t", "yes", "true,false",
		"delete", "Delete", "compact,delete", "compact , delete", "delete,delete", "delete,", ",", "delete,\x01compact", "[delete]", "none",
		"gzip", "GZIP", " zstd ", "lz4", "snappy", "producer", "uncompressed", "CreateTime", "LogAppendTime", "createtime",
		"*", " * ", "*,", ",*", "*,*", "0:1", "0:1,2:3", "0:1,,2:3", "0 :1", "0:", "-1:1", "0:1:2", "0:1,*", "0:1\x01,2:3", "99999999999:1",
		"earliest", "latest", "Earliest", "read_committed", "read_uncommitted", "READ_COMMITTED",
		"sticky", " sticky", "__dlq", " __dlq", "_dlq", "by_duration",
		"2.8", "2.8.1", "2.8-IV1", "2.8-IV2", "2.8.", "0.10.2", "0.10.2.1", "0.10", "0.8.2", "3.0-IV1", "3.9", "4.0", "4.0-IV0", "4.1", "3",
	}
	for _, duration := range []string{
		"", "P", "PT", "P1D", "p1dt1h", "P1DT", "PT1M", "P1M", "P1W", "PT1.5S", "PT1,5S", "PT1.S", "PT.5S", "PT1.1234567890S", "PT1.5H",
		"-PT1S", "PT-1S", "-PT-1S", "-PT0S", "PT-0.5S", "PT1H-1M", "PT1S1M", "P999999999999999D", " PT1S",
	} {
		values = append(values, "by_duration:"+duration)
	}
	for _, pattern := range []string{"", "a",
		"a=b", "a=", " a ", "(", "[", "*a", ".*", `\d+`, "a{2}", "a{", "a{x}", `\{`, "[{]", "(?i)a", "(?<n>a)", "(?P<n>a)", `\p{L}`, `\`} {
		values = append(values, "client_id="+pattern)
	}
	for _, selector := range append([]string{"client_id ", "CLIENT_ID", "client", ""}, clientSelectors...) {
		values = append(values, selector+"=a")
	}
	for _, n := range []int{-131072, -2, 1, 4, 10, 14, 17, 20, 22, 100, 1000, 4000, 5000,
		15000, 45000, 60000, 1 << 20, 3600000, 1<<31 - 9, 1<<31 - 1, -1 << 31} {
		values = append(values, strconv.Itoa(n-1), strconv.Itoa(n), strconv.Itoa(n+1))
	}
	return values
}

func valueQuestions(schema *Schema) (questions []question) {
	for _, resource := range resources(schema.release) {
		for _, key := range schema.Keys(resource) {
			for _, value := range probes() {
				questions = append(questions, validation(schema, resource, "", nil, map[string]string{key.Name: value}))
			}
		}
	}
	return questions
}

// draw makes a config that sets each key to one of its values, or not at all.
func draw(random *rand.Rand, choices ...[]string) map[string]string {
	config := map[string]string{}
	for _, choice := range choices {
		if i := random.IntN(len(choice)); i > 0 {
			config[choice[0]] = choice[i]
		}
	}
	return config
}

func tieringQuestions(t *testing.T, release Release) (questions []question) {
	random := rand.New(rand.NewPCG(1, 1))
	enable := []string{"remote.storage.enable", "true", "true", "false"}
	for _, static := range []string{"",
		tiered, tiered + ";log.retention.hours=-2", tiered + ";log.retention.ms=15;log.local.retention.bytes=10"} {
		schema := mustNew(t, static).At(release)
		for range 1000 {
			config := draw(random, enable,
				[]string{"remote.log.copy.disable", "true"}, []string{"remote.log.delete.on.disable", "true"},
				[]string{"cleanup.policy", "delete,delete", "", "compact"},
				[]string{"retention.ms", "-1", "10", "20"}, []string{"local.retention.ms", "-2", "-1", "10", "20"},
				[]string{"retention.bytes", "-3", "-2", "-1", "10", "20"}, []string{"local.retention.bytes", "-2", "-1", "10", "20"},
				[]string{"remote.copy.lag.ms", "-1", "10", "15"}, []string{"remote.copy.lag.bytes", "0", "10", "15"},
			)
			questions = append(questions, validation(schema, Topic, static, draw(random, enable), schema.known(Topic, config)))
		}
	}
	return questions
}

func effectiveQuestions(t *testing.T, release Release) (questions []question) {
	sources := map[Source]string{
		SourceTopic: "DYNAMIC_TOPIC_CONFIG", SourceNode: "DYNAMIC_BROKER_CONFIG", SourceClusterDefault: "DYNAMIC_DEFAULT_BROKER_CONFIG",
		SourceStatic: "STATIC_BROKER_CONFIG", SourceBuiltIn: "DEFAULT_CONFIG",
	}
	random := rand.New(rand.NewPCG(2, 2))
	layer := func() map[string]string {
		return draw(random, []string{"log.retention.ms", "1"}, []string{"log.retention.minutes", "2"},
			[]string{"log.retention.hours", "-1"}, []string{"log.roll.hours", "4"}, []string{"min.insync.replicas", "5"})
	}
	for range 200 {
		static, cluster, node := layer(), layer(), layer()
		topic := draw(random, []string{"retention.ms", "6"}, []string{"internal.segment.bytes", "7"})
		schema, err := New(static)
		if err != nil {
			t.Fatal(err)
		}
		var rows []string
		for _, entry := range schema.At(release).AppendEffective(nil, Layers{Map(topic), Map(node), Map(cluster)}) {
			rows = append(rows, entry.Name+" "+nullable(entry.Value, entry.Null)+" "+sources[entry.Source])
		}
		text := strings.Join([]string{"effective", query(static), query(cluster), query(node), query(topic)}, "\t")
		questions = append(questions, question{text, strings.Join(rows, "\t")})
	}
	return questions
}
