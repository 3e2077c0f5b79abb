package wire

import (
	"bytes"
	"errors"
	"io"
	"net/netip"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// offered records the largest buffer that it was asked to fill.
type offered struct {
	io.Reader
	most int
}

func (o *offered) Read(p []byte) (int, error) {
	o.most = max(o.most, cap(p))
	return o.Reader.Read(p)
}

func TestReadFrame(t *testing.T) {
	body := bytes.Repeat([]byte("0123456789"), 10_000)
	stream := closeFrame(append(openFrame(nil), body...), 0)
	if got, err := ReadFrame(iotest.HalfReader(bytes.NewReader(stream)), nil, len(body)); err != nil || !bytes.Equal(got, body) {
		t.Fatalf("got %d bytes, %v", len(got), err)
	}
	for input, want := range map[string]error{
		"":                 io.EOF,
		"\x00\x00":         io.ErrUnexpectedEOF,
		"\x00\x00\x00\x01": io.ErrUnexpectedEOF,
		"\x00\x00\x00\x0b": ErrFrameSize,
		"\xff\xff\xff\xff": ErrFrameSize,
	} {
		if _, err := ReadFrame(strings.NewReader(input), nil, 10); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", input, err, want)
		}
	}
}

func TestAnnouncedSizeTakesNoMemory(t *testing.T) {
	r := &offered{Reader: strings.NewReader("\x40\x00\x00\x00short")}
	if _, err := ReadFrame(r, nil, 1<<30); !errors.Is(err, io.ErrUnexpectedEOF) || r.most > 2*firstStep {
		t.Fatalf("took %d bytes, error %v", r.most, err)
	}
}

func TestRequestsMatchKmsgAndSurviveTruncation(t *testing.T) {
	formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID("me"))
	req := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "orders"}}}
	for req.Version = range req.MaxVersion() + 1 {
		frame, err := AppendRequest(nil, 7, "me", req)
		if err != nil || !bytes.Equal(frame, formatter.AppendRequest(nil, req, 7)) {
			t.Fatalf("v%d: %x, %v", req.Version, frame, err)
		}
		header, got, err := ParseRequest(frame[sizeBytes:])
		if err != nil || header != (Header{kmsg.CreateTopics, req.Version, 7, "me"}) ||
			got.(*kmsg.CreateTopicsRequest).Topics[0].Topic != "orders" {
			t.Fatalf("v%d: %+v, %+v, %v", req.Version, header, got, err)
		}
		for end := sizeBytes; end < len(frame); end++ {
			if _, _, err := ParseRequest(frame[sizeBytes:end]); !errors.Is(err, ErrMalformed) {
				t.Fatalf("v%d cut at %d: %v", req.Version, end, err)
			}
		}
	}
}

func TestAPIVersionsFromTheFutureIsRefusedInVersionZero(t *testing.T) {
	frame, _ := AppendRequest(nil, 1, "", &kmsg.ApiVersionsRequest{Version: 99})
	header, _, err := ParseRequest(frame[sizeBytes:])
	if !errors.Is(err, ErrUnsupportedVersion) {
		t.Fatal(err)
	}
	got, _ := AppendResponse(nil, header, &kmsg.ApiVersionsResponse{ErrorCode: kerr.UnsupportedVersion.Code})
	if want := "\x00\x00\x00\x0a" + "\x00\x00\x00\x01" + "\x00\x23" + "\x00\x00\x00\x00"; string(got) != want {
		t.Fatalf("got %x, want %x", got, want)
	}
	if _, err := ParseResponse(got[sizeBytes:], &kmsg.ApiVersionsResponse{Version: 4}); err != nil {
		t.Fatal(err)
	}
}

func TestOrigin(t *testing.T) {
	want := Origin{Principal{"User", "al", true}, netip.MustParseAddr("127.0.0.1")}
	envelope := Seal(nil, want)
	if string(envelope.RequestPrincipal) != "\x00\x00\x05User\x03al\x01\x00" {
		t.Errorf("principal is %q", envelope.RequestPrincipal)
	}
	if got, err := ParseOrigin(envelope); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	envelope.RequestPrincipal = envelope.RequestPrincipal[:5]
	if _, err := ParseOrigin(envelope); !errors.Is(err, kerr.PrincipalDeserializationFailure) {
		t.Errorf("short principal: %v", err)
	}
}
