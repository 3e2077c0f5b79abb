package wire

import (
	"iter"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// StreamCreatedTopics is StreamItems for the results of a CreateTopics of version 5 or later. Nearly
// all of such a response is configs, which are encoded once for a run of results that share them.
func StreamCreatedTopics(to Header, resp *kmsg.CreateTopicsResponse, results iter.Seq[kmsg.CreateTopicsResponseTopic]) (Stream, error) {
	g, err := findGap(to, resp, &resp.Topics)
	if err != nil {
		return Stream{}, err
	}
	e := &createdTopicEncoder{whole: newItemEncoder(g, to, resp, &resp.Topics)}
	return streamItems(g, results, e.encode)
}

// bareEnd is how a result with no configs ends: with a null array, and no tagged field.
const bareEnd = 2

type createdTopicEncoder struct {
	whole   itemEncoder[kmsg.CreateTopicsResponseTopic]
	configs []kmsg.CreateTopicsResponseTopicConfig // of the previous result
	end     []byte                                 // of a result with those, once a second has had them
	out     []byte
}

func (e *createdTopicEncoder) encode(result kmsg.CreateTopicsResponseTopic) ([]byte, error) {
	configs := result.Configs
	if len(configs) == 0 || result.ConfigErrorCode != 0 {
		return e.whole(result)
	}
	if len(configs) != len(e.configs) || &configs[0] != &e.configs[0] {
		e.configs, e.end = configs, nil
		return e.whole(result)
	}
	result.Configs = nil
	bare, err := e.whole(result)
	if err != nil {
		return nil, err
	}
	e.out = append(e.out[:0], bare[:len(bare)-bareEnd]...)
	if e.end == nil {
		result.Configs = configs
		whole, err := e.whole(result)
		if err != nil {
			return nil, err
		}
		e.end = slices.Clone(whole[len(e.out):])
	}
	e.out = append(e.out, e.end...)
	return e.out, nil
}
