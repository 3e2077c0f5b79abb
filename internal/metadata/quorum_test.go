package metadata

import (
	"testing"
	"time"
)

func TestProvenance(t *testing.T) {
	s := &State{End: 130, Quorum: Quorum{
		Epochs:    []EpochStart{{Epoch: 51, Start: 100}, {Epoch: 53, Start: 110}, {Epoch: 54, Start: 120}},
		Inherited: Inheritance{Epoch: 7, End: 100, Continued: true},
	}}
	for _, c := range []struct {
		why   string
		end   Offset
		epoch int32
		want  Provenance
	}{
		{"an empty log", 0, 0, Ours},
		{"a negative offset", -1, 51, Foreign},
		{"an epoch's first record", 111, 53, Ours},
		{"an epoch's last record", 120, 53, Ours},
		{"before its first", 110, 53, Foreign},
		{"after its last", 121, 53, Foreign},
		{"a term that wrote nothing", 110, 52, Foreign},
		{"the end of the log", 130, 54, Ours},
		{"past the end", 131, 54, Ahead},
		{"a later epoch", 5, 55, Ahead},
		{"where the earlier quorum stopped", 100, 7, Ours},
		{"earlier in its log", 60, 5, Inherited},
		{"past what was taken over", 101, 7, Foreign},
		{"an epoch between the two quorums", 60, 8, Foreign},
	} {
		if got := s.Provenance(c.end, c.epoch); got != c.want {
			t.Errorf("%s: verdict %d, want %d", c.why, got, c.want)
		}
	}
	s.Inherited = (Inheritance{})
	if s.Provenance(60, 5) != Foreign {
		t.Error("a quorum that took nothing over accepts an earlier history")
	}
}

func TestQuorumsFoundedUnderWrongClocksShareNoEpochs(t *testing.T) {
	today := EpochBase(time.Date(2026, time.January, 2, 0, 0, 0, 0, time.UTC))
	if today != 86_400 {
		t.Errorf("the base of 2 January 2026 is %d", today)
	}
	apart := func(a, b int32) bool { return max(a, b)-min(a, b) > EpochMargin }
	for _, year := range []int{1970, 2025, 2100, 9999} {
		first := time.Date(year, time.June, 1, 0, 0, 7, 0, time.UTC)
		second := first.Add(time.Millisecond)
		a, b := EpochBase(first), EpochBase(second)
		if !apart(a, b) || min(a, b) < firstRandomEpoch {
			t.Errorf("two foundings in %d get the bases %d and %d", year, a, b)
		}
		c, errC := EpochAfter(a, first)
		d, errD := EpochAfter(a, second)
		if errC != nil || errD != nil || !apart(c, d) || min(c, d) < a+EpochMargin {
			t.Errorf("two restores in %d of epoch %d get %d, %v and %d, %v", year, a, c, errC, d, errD)
		}
	}
}
