package metadata

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
)

// Format is a version of all that a quorum stores and replicates: its entries,
// snapshots and backups. A release reads every format up to its newest, and
// writes the one that its quorum is at, byte for byte as the release that
// introduced that format would. So a format never changes once it is released.
type Format int

// The formats.
const (
	Format1 Format = 1 + iota
	Format2

	NewestFormat = Format2
)

// Readable fails for a format that this release does not know.
func (f Format) Readable() error {
	if f < Format1 || f > NewestFormat {
		return fmt.Errorf("the data has format %d, and this release reads formats 1 to %d: run the release that wrote it, or a later one",
			f, NewestFormat)
	}
	return nil
}

// Allows refuses a feature that needs a later format than the quorum's, and says how to raise that.
func (f Format) Allows(feature string, needs Format) error {
	if f < needs {
		return request.Refuse(kerr.UnsupportedVersion,
			"%s needs format %d, and the quorum is at format %d. Upgrade every controller, then run `controllerd quorum finalize`.",
			feature, needs, f)
	}
	return nil
}

// MaxLevel returns the last metadata.version whose records the format stores whole.
func (f Format) MaxLevel() kraft.Level { return formats[f].level }

// AllowsLevel refuses a metadata.version that only a later format can store.
func (f Format) AllowsLevel(level kraft.Level) error {
	needs := f
	for needs < NewestFormat && needs.MaxLevel() < level {
		needs++
	}
	return f.Allows(kraft.MetadataVersion+" "+level.String(), needs)
}

// kafkaVersion returns the version in which the format stores one of Kafka's
// records. It does not follow the newest version that this release knows, which
// the other nodes of the quorum may not.
func (f Format) kafkaVersion(t kraft.Type) (int16, error) {
	for ; f >= Format1; f-- {
		if version, stored := formats[f].kafka[t]; stored {
			return version, nil
		}
	}
	return 0, faultf("the quorum's format does not store %s records", t)
}

// formats pins how much of Kafka's each format stores.
var formats = [NewestFormat + 1]struct {
	level kraft.Level
	kafka map[kraft.Type]int16 // the records and versions that differ from the format before
}{
	Format1: {level: kraft.Level44IV2, kafka: map[kraft.Type]int16{
		kraft.TypeRegisterBroker: 4, kraft.TypeBrokerRegistrationChange: 3, kraft.TypeUnregisterBroker: 0,
		kraft.TypeRegisterController: 0, kraft.TypeUnregisterController: 0, kraft.TypeKRaftVersion: 0, kraft.TypeVoters: 0,
		kraft.TypeTopic: 0, kraft.TypeConfig: 0, kraft.TypeFeatureLevel: 0, kraft.TypeClientQuota: 0, kraft.TypeProducerIDs: 0,
		kraft.TypeAccessControlEntry: 0, kraft.TypeRemoveAccessControlEntry: 0,
		kraft.TypeUserScramCredential: 0, kraft.TypeRemoveUserScramCredential: 0,
		kraft.TypeDelegationToken: 0, kraft.TypeRemoveDelegationToken: 0,
		kraft.TypeNoOp: 0, kraft.TypeBeginTransaction: 0, kraft.TypeEndTransaction: 0,
	}},
	Format2: {level: kraft.Level44IV2},
}
