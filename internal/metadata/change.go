package metadata

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
)

// What one change of configs, quotas, ACLs or credentials may write. It is
// committed whole, so these bound the memory that it takes.
const (
	MaxChangeRecords = 100_000
	MaxChangeBytes   = 32 << 20
	MaxRecordBytes   = 128 << 10
)

// Change gathers records that carry users' text, to be written together. A
// record that cannot be encoded would abort a whole draft, so a Change turns it
// into a refusal of the one item. The zero value is empty.
type Change struct {
	records []kraft.Record
	bytes   int
}

// Add takes the records of one item of a request: all of them, or none.
func (c *Change) Add(records ...kraft.Record) error {
	if len(c.records)+len(records) > MaxChangeRecords {
		return request.Refuse(kerr.PolicyViolation, "One request may write at most %d records.", MaxChangeRecords)
	}
	bytes := c.bytes
	for _, r := range records {
		data, err := kraft.Marshal(r)
		if err != nil {
			return request.Refuse(kerr.InvalidRequest, "This cannot be stored: %v.", err)
		}
		if len(data) > MaxRecordBytes {
			return request.Refuse(kerr.InvalidRequest, "This needs a record of %d bytes, and the limit is %d.", len(data), MaxRecordBytes)
		}
		bytes += len(data)
		if bytes > MaxChangeBytes {
			return request.Refuse(kerr.PolicyViolation, "One request may write at most %d MiB.", MaxChangeBytes>>20)
		}
	}
	c.records, c.bytes = append(c.records, records...), bytes
	return nil
}

// Len returns the number of records.
func (c *Change) Len() int { return len(c.records) }

// Write publishes the change, such that brokers see all of it or none.
func (c *Change) Write(d *Draft) { c.WriteAfter(d, 0, func() {}) }

// WriteAfter is Write, with so many records from prepare at the head of the change.
func (c *Change) WriteAfter(d *Draft, records int, prepare func()) {
	records += len(c.records)
	if records == 0 {
		return
	}
	if c.bytes > d.limits.PartBytes {
		records = d.limits.BatchRecords + 1 // few records, but too large for one batch
	}
	d.Atomically(records, func() {
		prepare()
		for _, r := range c.records {
			d.Publish(r)
		}
	})
}
