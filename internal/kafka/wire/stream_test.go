package wire

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func sameFrame(t *testing.T, to Header, resp kmsg.Response, stream func() (Stream, error)) {
	t.Helper()
	want, err := AppendResponse(nil, to, resp)
	if err != nil {
		t.Fatal(err)
	}
	s, err := stream()
	if err != nil {
		t.Fatal(err)
	}
	var got bytes.Buffer
	if err := s.WriteFrame(&got); err != nil || !bytes.Equal(got.Bytes(), want) {
		t.Errorf("%s: the stream has %d bytes where the whole response has %d, or other ones: %v", to, got.Len(), len(want), err)
	}
}

// The counts are on both sides of where a compact length, and a chunk, end.
var streamedCounts = []int{0, 1, 126, 127, 128, 2 * ChunkBytes}

func TestStreamedItemsAreTheWholeResponse(t *testing.T) {
	for _, version := range []int16{2, 7} {
		for _, count := range streamedCounts {
			to, resp := Header{Key: kmsg.CreateTopics, Version: version, CorrelationID: 9}, &kmsg.CreateTopicsResponse{ThrottleMillis: 5}
			resp.UnknownTags.Set(3, []byte("after the array"))
			for i := range count {
				resp.Topics = append(resp.Topics, kmsg.CreateTopicsResponseTopic{Topic: strconv.Itoa(i), ConfigErrorCode: int16(i % 2)})
			}
			sameFrame(t, to, resp, func() (Stream, error) { return StreamItems(to, resp, &resp.Topics, slices.Values(resp.Topics)) })
		}
	}
}

func TestCreatedTopicsThatShareConfigsAreTheWholeResponse(t *testing.T) {
	shared := []kmsg.CreateTopicsResponseTopicConfig{{Name: "a", Value: new("1")}, {Name: "b"}}
	configs := [][]kmsg.CreateTopicsResponseTopicConfig{shared, shared, shared, shared[:1], shared[:1], nil, shared[1:], shared}
	for _, version := range []int16{5, 7} {
		for _, count := range streamedCounts {
			to, resp := Header{Key: kmsg.CreateTopics, Version: version}, new(kmsg.CreateTopicsResponse)
			for i := range count {
				resp.Topics = append(resp.Topics, kmsg.CreateTopicsResponseTopic{
					Topic: strconv.Itoa(i), TopicID: [16]byte{byte(i)}, Configs: configs[i%len(configs)], ConfigErrorCode: int16(i % 11 / 10),
				})
			}
			sameFrame(t, to, resp, func() (Stream, error) { return StreamCreatedTopics(to, resp, slices.Values(resp.Topics)) })
		}
	}
}

func TestStreamedBytesAreTheWholeResponse(t *testing.T) {
	for _, version := range []int16{11, 12, 18} {
		for _, count := range streamedCounts {
			data := bytes.Repeat([]byte{1}, count)
			to, resp := Header{Key: kmsg.Fetch, Version: version}, &kmsg.FetchResponse{
				Topics:  []kmsg.FetchResponseTopic{{Topic: "log", Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: data}}}},
				Brokers: []kmsg.FetchResponseBroker{{NodeID: 1, Host: "leader"}},
			}
			field := &resp.Topics[0].Partitions[0].RecordBatches
			sameFrame(t, to, resp, func() (Stream, error) { return StreamBytes(to, resp, field, StreamOf(data[:count/2], data[count/2:])) })
		}
	}
}

func TestStreamOfAnotherSizeThanAnnouncedFails(t *testing.T) {
	for _, size := range []int{2, 4, 1 << 31} {
		s := StreamOf([]byte("abc"))
		s.Size = size
		if err := s.WriteFrame(io.Discard); !errors.Is(err, ErrFrameSize) {
			t.Errorf("3 bytes announced as %d: %v", size, err)
		}
	}
}
