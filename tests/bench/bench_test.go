package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestRowsTakeTheBetterKRaft(t *testing.T) {
	r := newReport(nil)
	add := func(m metric, s system, values ...float64) {
		for _, value := range values {
			r.add(m, s, value)
		}
	}
	rate, delay := metric{Name: "rate", Unit: perSecond, Goal: 5}, metric{Name: "delay", Unit: "ms", Goal: 5}
	for _, m := range []metric{rate, delay} {
		add(m, kraftDefault, 1000)
		add(m, kraftNoLinger, 2000)
	}
	add(rate, controllerd, 9000, 7000, 8000)
	add(delay, controllerd, 2.5)
	add(metric{Name: "elections", AtMost: new(0.0)}, controllerd, 0, 0, 1)
	for _, want := range []string{
		`| rate | 8,000 /s (7,000 to 9,000) | 2,000 /s \* | 4x | 5x, **missed** |`,
		`| delay | 2.5 ms | 1,000 ms | 400x | 5x, met |`,
		`| elections | 0 (0 to 1) | - | - | at most 0, **missed** |`,
	} {
		if got := r.markdown(); !strings.Contains(got, want) {
			t.Errorf("no line %s in:\n%s", want, got)
		}
	}
}

func TestCreateReplyFindsARefusalBehindConfigs(t *testing.T) {
	full := kmsg.CreateTopicsResponse{Version: 7, Topics: []kmsg.CreateTopicsResponseTopic{
		{Topic: "a", ConfigErrorCode: 1, Configs: []kmsg.CreateTopicsResponseTopicConfig{{Name: "null"}, {Name: "set", Value: new("1")}}},
		{Topic: "b", ErrorCode: kerr.PolicyViolation.Code, ErrorMessage: new("no")},
	}}
	var reply createReply
	reply.SetVersion(7)
	if err := reply.ReadFrom(full.AppendTo(nil)); err != nil || reply.topics != 2 || !errors.Is(reply.refusal, kerr.PolicyViolation) {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestOnlyAFarWorseBestSampleIsARegression(t *testing.T) {
	r := newReport(nil)
	for name, ours := range map[string][]float64{"noisy": {11, 30}, "slower": {13, 14}} {
		r.add(metric{Name: name, Unit: "ms"}, base, 10)
		r.add(metric{Name: name + " rate", Unit: perSecond}, base, 1.0/10)
		for _, value := range ours {
			r.add(metric{Name: name, Unit: "ms"}, controllerd, value)
			r.add(metric{Name: name + " rate", Unit: perSecond}, controllerd, 1/value)
		}
	}
	if got := fmt.Sprint(r.regressions()); strings.Contains(got, "noisy") || strings.Count(got, "slower") != 2 {
		t.Errorf("got %s", got)
	}
}
