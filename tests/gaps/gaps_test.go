//go:build kafka

package gaps

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/tests/harness"
)

var release = flag.String("kafka", harness.LatestKafka, "the release to compare with, which scripts/fetch-kafka has fetched")

func TestWeLackNothingOfARelease(t *testing.T) {
	kafka, err := harness.Kafka(*release)
	harness.Check(t, err)
	records := readSchemas(t, kafka, "kafka-metadata", "common/metadata")
	messages := readSchemas(t, kafka, "kafka-clients", "common/message")
	defined := readDefinitions(t, kafka)

	t.Run("records", func(t *testing.T) {
		for _, name := range slices.Sorted(maps.Keys(records)) {
			checkRecord(t, kraft.Type(records[name].APIKey), records[name])
		}
		checkControlRecords(t, defined.ControlTypes, messages)
	})
	t.Run("levels", func(t *testing.T) {
		for _, l := range defined.Levels {
			checkLevel(t, l, records)
		}
		checkFeatures(t, defined.Features)
	})
	t.Run("keys", func(t *testing.T) { checkKeys(t, defined.Resources) })
	t.Run("requests", func(t *testing.T) { checkRequests(t, messages) })
}

func checkRecord(t *testing.T, id kraft.Type, s schema) {
	if id.Newest() < 0 {
		t.Errorf("we lack the record %s (%s)", s.Name, id)
		return
	}
	for version := s.ValidVersions.first; version < s.ValidVersions.end; version++ {
		plain := sample{schema: s, id: id, version: version}
		if version > id.Newest() {
			added := plain.paths(func(f field) bool { return f.Versions.first == version })
			t.Errorf("we lack version %d of %s, which adds the fields %v", version, s.Name, added)
			continue
		}
		for _, lacked := range lackedFields(plain) {
			t.Errorf("in version %d of %s we lack %s", version, s.Name, lacked)
		}
	}
}

func lackedFields(plain sample) (lacked []string) {
	if !plain.survives() {
		// Nothing on the wire names these fields, so one that we lack is found by leaving it out.
		all := plain.paths(func(f field) bool { return !plain.isTagged(f) })
		suspects := slices.DeleteFunc(slices.Clone(all), func(path string) bool {
			s := plain
			s.omitted = path
			return !s.survives()
		})
		if len(suspects) == 0 {
			return []string{"some of the fields " + strings.Join(all, ", ")}
		}
		return []string{"the field " + strings.Join(suspects, " or ")}
	}
	for _, path := range plain.paths(plain.isTagged) {
		s := plain
		s.tagged = path
		if !s.survives() {
			lacked = append(lacked, "the tagged field "+path)
		}
	}
	for _, path := range plain.paths(func(f field) bool { return f.NullableVersions.has(plain.version) && !plain.isTagged(f) }) {
		s := plain
		s.null = path
		if !s.survives() {
			lacked = append(lacked, "a null in the field "+path)
		}
	}
	return lacked
}

// controlSchemas names the schema of each type of control record. Those without one never occur in a metadata log.
var controlSchemas = map[string]string{
	"LEADER_CHANGE": "LeaderChangeMessage", "SNAPSHOT_HEADER": "SnapshotHeaderRecord", "SNAPSHOT_FOOTER": "SnapshotFooterRecord",
	"KRAFT_VERSION": "KRaftVersionRecord", "KRAFT_VOTERS": "VotersRecord",
	"ABORT": "", "COMMIT": "", "UNKNOWN": "",
}

func checkControlRecords(t *testing.T, ids map[string]kraft.Type, messages map[string]schema) {
	first := kraft.TypeLeaderChange - ids["LEADER_CHANGE"]
	for _, name := range slices.Sorted(maps.Keys(ids)) {
		schemaName, listed := controlSchemas[name]
		s, found := messages[schemaName]
		switch {
		case found:
			s.Fields = s.Fields[1:] // the version, which for us is part of the frame
			checkRecord(t, first+ids[name], s)
		case !listed || schemaName != "":
			t.Errorf("we lack the control record %s (id %d), or controlSchemas lacks its schema", name, ids[name])
		}
	}
}

func checkLevel(t *testing.T, l level, records map[string]schema) {
	if l.Level.String() != l.Name {
		t.Errorf("we lack metadata.version %d, %s, which writes %v and has the defaults %v", l.Level, l.Name, l.Records, l.Defaults)
		return
	}
	if l.Level > kraft.MinLevel && l.Level.ChangesMetadata() != l.ChangesMetadata {
		t.Errorf("%s: ChangesMetadata should be %t", l.Name, l.ChangesMetadata)
	}
	for name, want := range l.Records {
		s, found := records[name]
		if got := kraft.Type(s.APIKey).VersionAt(l.Level); !found || got != want {
			t.Errorf("%s: we do not write %s in version %d", l.Name, name, want)
		}
	}
	ours := map[string]int16{}
	for _, f := range features.Defaults(l.Level) {
		ours[f.Name] = f.Level
	}
	for name, want := range l.Defaults {
		if name != features.KRaftVersion && ours[name] != want { // that one goes by how the voters are given
			t.Errorf("%s: the default of %s is %d, and ours is %d", l.Name, name, want, ours[name])
		}
	}
}

func checkFeatures(t *testing.T, highest map[string]int16) {
	for name, want := range highest {
		for level := features.Range(features.Supported(), name).MaxVersion + 1; level <= want; level++ {
			t.Errorf("we lack level %d of %s", level, name)
		}
	}
}

// checkKeys looks only for names. The tests of package configdef compare defaults and limits.
func checkKeys(t *testing.T, resources []resource) {
	ours, err := configdef.New(nil)
	harness.Check(t, err)
	for _, r := range resources {
		if len(r.Keys) == 0 {
			t.Errorf("we lack the configs of %s (resource type %d), or Definitions.java does not find them", r.Name, r.ID)
		}
		for _, name := range slices.Sorted(maps.Keys(r.Keys)) {
			if _, known := ours.Lookup(r.ID, name); !known {
				t.Errorf("we lack the %s key: %s", r.Name, r.Keys[name])
			}
		}
	}
}

// notServed gives the versions of requests that a KRaft controller takes, and that we leave out on purpose.
var notServed = map[string]versions{
	// Only KRaft's controllers send these, to each other.
	"VoteRequest": {0, 3}, "BeginQuorumEpochRequest": {0, 2}, "EndQuorumEpochRequest": {0, 2},
	"UpdateRaftVoterRequest": {0, 1}, "ControllerRegistrationRequest": {0, 1},
	// Brokers answer these themselves.
	"DescribeDelegationTokenRequest": {1, 4}, "DescribeUserScramCredentialsRequest": {0, 1},
	// These have no epoch of the last record, without which the metadata log cannot be fetched.
	"FetchRequest": {4, 12},
}

func checkRequests(t *testing.T, messages map[string]schema) {
	client := harness.StartQuorum(t, harness.QuorumConfig{Size: 1}).Client()
	defer client.Close()
	req := kmsg.NewPtrApiVersionsRequest()
	req.ClientSoftwareName, req.ClientSoftwareVersion = "gaps", "1"
	resp, err := req.RequestWith(t.Context(), client)
	harness.Check(t, err)
	served := map[int16]versions{}
	for _, api := range resp.ApiKeys {
		served[api.ApiKey] = versions{api.MinVersion, api.MaxVersion + 1}
	}
	for _, name := range slices.Sorted(maps.Keys(messages)) {
		s := messages[name]
		if !slices.Contains(s.Listeners, "controller") {
			continue
		}
		if s.LatestVersionUnstable {
			s.ValidVersions.end--
		}
		for version := s.ValidVersions.first; version < s.ValidVersions.end; version++ {
			switch has, excused := served[s.APIKey].has(version), notServed[name].has(version); {
			case has && excused:
				t.Errorf("version %d of %s is served, so take it out of notServed", version, name)
			case !has && !excused:
				added := sample{schema: s, version: version}.paths(func(f field) bool { return f.Versions.first == version })
				t.Errorf("we lack version %d of %s (key %d), which adds the fields %v", version, name, s.APIKey, added)
			}
		}
	}
}
