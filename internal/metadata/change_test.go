package metadata_test

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
)

func TestChangeLimits(t *testing.T) {
	large := &kraft.Config{ResourceType: kraft.ConfigGroup, ResourceName: "g", Value: new(metadatatest.TooLong()[1:])}
	var change metadata.Change
	for name, test := range map[string]struct {
		records []kraft.Record
		want    error
	}{
		"long text":    {[]kraft.Record{large, &kraft.Config{Name: metadatatest.TooLong()}}, kerr.InvalidRequest},
		"large record": {[]kraft.Record{&kraft.UserScramCredential{Salt: make([]byte, metadata.MaxRecordBytes)}}, kerr.InvalidRequest},
		"many records": {slices.Repeat([]kraft.Record{&kraft.NoOp{}}, metadata.MaxChangeRecords+1), kerr.PolicyViolation},
		"many bytes":   {slices.Repeat([]kraft.Record{large}, 1025), kerr.PolicyViolation},
	} {
		metadatatest.Expect(t, name, request.Code(change.Add(test.records...)), test.want)
	}
	c := metadatatest.New(t)
	if types := c.Do(change.Write); len(types) > 0 {
		t.Errorf("refused items wrote %v", types)
	}
	metadatatest.Expect(t, "more than a batch", request.Code(change.Add(slices.Repeat([]kraft.Record{large}, 10)...)), nil)
	if types := c.Do(change.Write); len(types) != 12 || types[0] != kraft.TypeBeginTransaction {
		t.Errorf("a change larger than a batch wrote %v", types)
	}
}
