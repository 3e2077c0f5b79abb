package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/controllerd/controllerd/internal/dev/child"
	"github.com/controllerd/controllerd/tests/harness"
)

const writesPerSecond = 100

// producer is a client that writes steadily with acks=all.
type producer struct {
	name string

	mu   sync.Mutex
	acks []time.Time
	err  error // why it has stopped
}

// withProducers lends use a Go and a Java client that write to crashTopic.
func (c *cluster) withProducers(ctx context.Context, brokers harness.Brokers, use func([]*producer) error) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	goClient, javaClient := &producer{name: "Go"}, &producer{name: "Java"}
	running.Go(func() { goClient.stop(goClient.runGo(ctx, brokers)) })
	running.Go(func() { javaClient.stop(javaClient.runJava(ctx, brokers, c.dir)) })
	return use([]*producer{goClient, javaClient})
}

// runGo retries, and asks for metadata, every 100 ms.
func (p *producer) runGo(ctx context.Context, brokers harness.Brokers) error {
	client, err := brokers.Client(kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer client.Close()
	for sleep(ctx, time.Second/writesPerSecond) == nil {
		if err := client.ProduceSync(ctx, &kgo.Record{Topic: crashTopic}).FirstErr(); err != nil {
			return err
		}
		p.acknowledged()
	}
	return ctx.Err()
}

// runJava runs Kafka's VerifiableProducer, with the client's default retries, which that tool turns off.
func (p *producer) runJava(ctx context.Context, brokers harness.Brokers, parent string) error {
	dir, err := os.MkdirTemp(parent, "producer")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	settings := filepath.Join(dir, "producer.properties")
	if err := (harness.Properties{"retries": "2147483647"}).WriteFile(settings); err != nil {
		return err
	}
	kafka, err := harness.Kafka(harness.LatestKafka)
	if err != nil {
		return err
	}
	cmd, err := kafka.Command(ctx, "VerifiableProducer", "--bootstrap-server", strings.Join(brokers.Addresses(), ","),
		"--topic", crashTopic, "--throughput", strconv.Itoa(writesPerSecond), "--command-config", settings)
	if err != nil {
		return err
	}
	events, printed := io.Pipe()
	cmd.Stdout, cmd.Stderr = printed, printed
	go func() { printed.CloseWithError(child.Run(cmd)) }()
	var other string
	lines := bufio.NewScanner(events)
	for lines.Scan() {
		if strings.Contains(lines.Text(), `"producer_send_success"`) {
			p.acknowledged()
		} else {
			other = lines.Text()
		}
	}
	return errors.Join(fmt.Errorf("its output ends with %q", other), lines.Err())
}

func (p *producer) acknowledged() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.acks = append(p.acks, time.Now())
}

func (p *producer) stop(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.err = err
}

// awaitAck waits for a write that is acknowledged after a time.
func (p *producer) awaitAck(ctx context.Context, after time.Time) error {
	return harness.Until(ctx, func(context.Context) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.err != nil {
			return harness.Fatal(fmt.Errorf("the %s client has stopped: %w", p.name, p.err))
		}
		if len(p.acks) == 0 || p.acks[len(p.acks)-1].Before(after) {
			return fmt.Errorf("no write of the %s client is acknowledged", p.name)
		}
		return nil
	})
}

// resumption returns the end of the longest pause since a broker was killed. The very
// next acknowledgement may be one that the broker had sent before it died.
func (p *producer) resumption(ctx context.Context, killed time.Time) (resumed time.Time, err error) {
	const window = time.Second
	if err := p.awaitAck(ctx, killed.Add(window)); err != nil {
		return resumed, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var longest time.Duration
	previous := killed
	for _, ack := range p.acks {
		if ack.Before(killed) || previous.Sub(killed) >= window {
			continue
		}
		if pause := ack.Sub(previous); pause > longest {
			longest, resumed = pause, ack
		}
		previous = ack
	}
	return resumed, nil
}
