package simbroker

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// release holds the lowest metadata.version that a line of Kafka supports, and
// the highest level of each feature. It registers no feature whose highest is 0.
type release struct {
	line                                                string
	oldestMetadata, metadata                            int16
	transaction, group, eligibleLeaders, share, streams int16
}

var releases = []release{
	{"3.9", 1, 21, 0, 0, 0, 0, 0},
	{"4.0", 7, 25, 2, 1, 1, 0, 0},
	{"4.1", 7, 27, 2, 1, 1, 1, 0},
	{"4.2", 7, 29, 2, 1, 1, 1, 1},
	{"4.3", 7, 30, 2, 1, 1, 1, 1},
	{"4.4", 7, 33, 2, 1, 1, 2, 1},
}

func featuresOf(version string) ([]kraft.Feature, error) {
	oldest, latest := releases[0].line, releases[len(releases)-1].line
	for _, r := range releases {
		if strings.HasPrefix(cmp.Or(version, latest)+".", r.line+".") {
			return r.features(), nil
		}
	}
	return nil, fmt.Errorf("cannot simulate Kafka %q: only %s to %s", version, oldest, latest)
}

func (r release) features() (features []kraft.Feature) {
	for _, feature := range []kraft.Feature{
		{Name: "eligible.leader.replicas.version", MaxVersion: r.eligibleLeaders},
		{Name: "group.version", MaxVersion: r.group},
		{Name: "kraft.version", MaxVersion: 1},
		{Name: kraft.MetadataVersion, MinVersion: r.oldestMetadata, MaxVersion: r.metadata},
		{Name: "share.version", MaxVersion: r.share},
		{Name: "streams.version", MaxVersion: r.streams},
		{Name: "transaction.version", MaxVersion: r.transaction},
	} {
		if feature.MaxVersion > 0 {
			features = append(features, feature)
		}
	}
	return features
}
