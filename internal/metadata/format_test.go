package metadata

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// translated are the records that brokers get from our own, each with the last
// version whose fields those hold. Raise one only when the Translator fills it in.
var translated = map[kraft.Type]int16{
	kraft.TypePartition: 2, kraft.TypePartitionChange: 2, kraft.TypeRemoveTopic: 0, kraft.TypeLeaderChange: 0,
}

// neverStored frame a snapshot, or occur only in KRaft's log, whose import turns them into others.
var neverStored = []kraft.Type{
	kraft.TypeSnapshotHeader, kraft.TypeSnapshotFooter,
	kraft.TypeFenceBroker, kraft.TypeUnfenceBroker, kraft.TypeClearELR, kraft.TypeAbortTransaction, kraft.TypeZkMigrationState,
}

func TestEveryFormatStoresWhatItsLevelsNeed(t *testing.T) {
	if level := formats[NewestFormat].level; level != kraft.MaxLevel {
		t.Errorf("the newest format stops at %s, and this release offers %s", level, kraft.MaxLevel)
	}
	for f := Format1; f <= NewestFormat; f++ {
		level := formats[f].level
		for typ := range kraft.Types() {
			stored, err := f.kafkaVersion(typ)
			if version, ok := translated[typ]; ok {
				stored = version
			} else if err != nil {
				stored = -1
			}
			if needed := typ.VersionAt(level); needed > stored && !slices.Contains(neverStored, typ) {
				t.Errorf("format %d allows metadata.version %s, but does not store version %d of %s", f, level, needed, typ)
			}
		}
	}
}

// later is a record that the newest format introduced.
type later struct{}

var kindLater = declare[later](255, NewestFormat)

func (*later) kind() kind         { return kindLater }
func (*later) offsets() int       { return 0 }
func (*later) walk(*codec)        {}
func (*later) apply(*State) error { return nil }

func draftAt(f Format) *Draft {
	d := NewDraft(Empty(), 0, DefaultLimits())
	d.Format = f
	return d
}

func TestARecordNeedsTheFormatThatIntroducedIt(t *testing.T) {
	for f, want := range map[Format]error{NewestFormat - 1: ErrFault, NewestFormat: nil} {
		d := draftAt(f)
		d.Append(&later{})
		if _, _, err := d.Finish(); !errors.Is(err, want) {
			t.Errorf("at format %d: got %v, want %v", f, err, want)
		}
	}
}

func TestALevelNeedsAFormatThatStoresIt(t *testing.T) {
	released := formats[Format1].level
	formats[Format1].level = kraft.MaxLevel - 1
	t.Cleanup(func() { formats[Format1].level = released })

	if err := Format1.AllowsLevel(kraft.MaxLevel); err == nil || !strings.Contains(err.Error(), "quorum finalize") {
		t.Errorf("got %v, want a refusal that names the command", err)
	}
	if err := errors.Join(Format1.AllowsLevel(kraft.MaxLevel-1), NewestFormat.AllowsLevel(kraft.MaxLevel)); err != nil {
		t.Error(err)
	}
	for f, want := range map[Format]error{Format1: ErrFault, NewestFormat: nil} {
		d := draftAt(f)
		d.Publish(&kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: int16(kraft.MaxLevel)})
		if _, _, err := d.Finish(); !errors.Is(err, want) {
			t.Errorf("at format %d: got %v, want %v", f, err, want)
		}
	}
}
