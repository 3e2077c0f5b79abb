//go:build kafka

package differential

import (
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// resource reads an item's first two words.
func resource(it item) (kmsg.ConfigResourceType, string) {
	types := map[string]kmsg.ConfigResourceType{"topic": 2, "broker": 4, "logger": 8, "metrics": 16, "group": 32}
	return code(it.words[0], types), it.word(1)
}

// config TYPE NAME [KEY=VALUE | KEY+=VALUE | KEY-=VALUE | KEY]... @op @validate
//
// A key alone is deleted.
func incrementalAlterConfigs(_ *side, l line) kmsg.Request {
	req := &kmsg.IncrementalAlterConfigsRequest{ValidateOnly: l.first().has("validate")}
	for _, it := range l.listed() {
		var r kmsg.IncrementalAlterConfigsRequestResource
		r.ResourceType, r.ResourceName = resource(it)
		for _, word := range it.words[2:] {
			key, value, set := strings.Cut(word, "=")
			change := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: text(strings.TrimRight(key, "+-")), Value: nullable(value)}
			switch {
			case it.has("op"):
				change.Op = number[kmsg.IncrementalAlterConfigOp](it.options["op"])
			case !set:
				change.Op, change.Value = kmsg.IncrementalAlterConfigOpDelete, nil
			case strings.HasSuffix(key, "+"):
				change.Op = kmsg.IncrementalAlterConfigOpAppend
			case strings.HasSuffix(key, "-"):
				change.Op = kmsg.IncrementalAlterConfigOpSubtract
			}
			r.Configs = append(r.Configs, change)
		}
		req.Resources = append(req.Resources, r)
	}
	return req
}

// replace TYPE NAME [KEY=VALUE]... @validate
func alterConfigs(_ *side, l line) kmsg.Request {
	req := &kmsg.AlterConfigsRequest{ValidateOnly: l.first().has("validate")}
	for _, it := range l.listed() {
		var r kmsg.AlterConfigsRequestResource
		r.ResourceType, r.ResourceName = resource(it)
		for _, word := range it.words[2:] {
			key, value, _ := strings.Cut(word, "=")
			r.Configs = append(r.Configs, kmsg.AlterConfigsRequestResourceConfig{Name: text(key), Value: nullable(value)})
		}
		req.Resources = append(req.Resources, r)
	}
	return req
}

// describe TYPE NAME [KEY]... @synonyms @documentation
func describeConfigs(_ *side, l line) kmsg.Request {
	req := &kmsg.DescribeConfigsRequest{IncludeSynonyms: l.first().has("synonyms"), IncludeDocumentation: l.first().has("documentation")}
	since(req, 3, req.IncludeDocumentation)
	for _, it := range l.listed() {
		r := kmsg.DescribeConfigsRequestResource{ConfigNames: append([]string(nil), it.words[2:]...)}
		r.ResourceType, r.ResourceName = resource(it)
		req.Resources = append(req.Resources, r)
	}
	return req
}

// quota TYPE=NAME,... [KEY=VALUE | KEY]... @validate
func alterQuotas(_ *side, l line) kmsg.Request {
	req := &kmsg.AlterClientQuotasRequest{ValidateOnly: l.first().has("validate")}
	for _, it := range l.listed() {
		entry := kmsg.AlterClientQuotasRequestEntry{Entity: list(it.words[0], func(word string) kmsg.AlterClientQuotasRequestEntryEntity {
			kind, name, _ := strings.Cut(word, "=")
			return kmsg.AlterClientQuotasRequestEntryEntity{Type: text(kind), Name: nullable(name)}
		})}
		for _, word := range it.words[1:] {
			key, value, set := strings.Cut(word, "=")
			op := kmsg.AlterClientQuotasRequestEntryOp{Key: key, Remove: !set}
			if set {
				op.Value = must(strconv.ParseFloat(value, 64))
			}
			entry.Ops = append(entry.Ops, op)
		}
		req.Entries = append(req.Entries, entry)
	}
	return req
}
