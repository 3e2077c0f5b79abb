package migrate

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Summary says what a state holds, so that two can be compared by eye.
type Summary struct {
	Brokers    int `json:"brokers"`
	Topics     int `json:"topics"`
	Partitions int `json:"partitions"`
	Configs    int `json:"configs"`
	ACLs       int `json:"acls"`
	Quotas     int `json:"quotas"`
	SCRAM      int `json:"scram_credentials"`
	Tokens     int `json:"delegation_tokens"`
	// Digest covers what only an administrator changes: features, brokers' ids and
	// racks, topics with their ids and assignments, configs, ACLs, quotas and SCRAM
	// credentials. Leaders, ISRs, epochs and tokens change on their own in a running
	// cluster, and are left out. So are the values of secret configs, since a digest
	// in a log would let its reader test guesses.
	Digest string `json:"digest"`
}

// LogArgs returns the summary as a logger's keys and values, under its names in JSON.
func (s Summary) LogArgs() []any {
	return []any{
		"brokers", s.Brokers, "topics", s.Topics, "partitions", s.Partitions, "configs", s.Configs, "acls", s.ACLs, "quotas", s.Quotas,
		"scram_credentials", s.SCRAM, "delegation_tokens", s.Tokens, "digest", s.Digest,
	}
}

// Summarize reads the whole of a state.
func Summarize(s *metadata.State) (Summary, error) {
	schema, err := configdef.New(nil)
	if err != nil {
		return Summary{}, err
	}
	hash := sha256.New()
	z := summarizer{Summary{Brokers: len(s.Brokers()), Topics: s.Counts.Topics, Partitions: s.Counts.Partitions}, schema, hash}
	for record := range s.Records() {
		switch r := record.(type) {
		case *metadata.AddPartitions:
			z.addAssignments(r.Partitions)
		case *metadata.Kafka:
			if err := z.add(r.Record); err != nil {
				return Summary{}, fmt.Errorf("summarize a %s record: %w", r.Record.Type(), err)
			}
		}
	}
	z.Digest = hex.EncodeToString(hash.Sum(nil)[:16])
	return z.Summary, nil
}

type summarizer struct {
	Summary
	schema *configdef.Schema
	hash   io.Writer // never fails
}

func (z *summarizer) addAssignments(partitions []metadata.Partition) {
	var data []byte
	for _, p := range partitions {
		data = binary.BigEndian.AppendUint32(data, uint32(len(p.Replicas)))
		for _, replica := range p.Replicas {
			data = binary.BigEndian.AppendUint32(data, uint32(replica.Broker))
		}
	}
	_, _ = z.hash.Write(data)
}

func (z *summarizer) add(record kraft.Record) error {
	switch r := record.(type) {
	case *kraft.FeatureLevel, *kraft.Topic:
	case *kraft.RegisterBroker:
		record = &kraft.RegisterBroker{BrokerID: r.BrokerID, Rack: r.Rack}
	case *kraft.Config:
		z.Configs++
		if key, _ := z.schema.Lookup(configdef.Resource(r.ResourceType), r.Name); r.ResourceType == kraft.ConfigBroker && key.Sensitive() {
			record = &kraft.Config{ResourceType: r.ResourceType, ResourceName: r.ResourceName, Name: r.Name}
		}
	case *kraft.AccessControlEntry:
		z.ACLs++
	case *kraft.ClientQuota:
		z.Quotas++
	case *kraft.UserScramCredential:
		z.SCRAM++
	case *kraft.DelegationToken:
		z.Tokens++
		return nil
	default:
		return nil
	}
	data, err := new(kraft.Marshaler).MarshalAt(record, 0) // so that a record's later versions do not change the digest
	_, _ = z.hash.Write(data)
	return err
}
