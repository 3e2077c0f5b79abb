package dev

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev/child"
	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/internal/kafka/client"
)

func (c *Cluster) addControllers() error {
	for i := range controllerCount {
		id, address := firstControllerID+int32(i), c.Ports.controller(i)
		dir := filepath.Join(c.Dir, fmt.Sprintf("controller-%d", id))
		file := filepath.Join(dir, "controller.properties")
		properties := stockkafka.ControllerProperties(id, address).With(c.Voters.Static()).With(stockkafka.Properties{
			"cluster.id": c.ID.String(), "log.dirs": filepath.Join(dir, "data"), "http.listener": c.Ports.http(i),
			"default.replication.factor": fmt.Sprint(min(max(c.options.Brokers, 1), 3)),
		})
		if err := errors.Join(os.Mkdir(dir, 0o700), properties.WriteFile(file)); err != nil {
			return err
		}
		program := &child.Program{
			Name: fmt.Sprintf("controller %d", id), Args: []string{c.options.Executable, "serve", file}, LogPath: filepath.Join(dir, "output.log"),
			OnlyEnv: true, // KAFKA_* variables that are meant for another cluster would win over the file
		}
		for _, override := range c.options.Overrides {
			program.Args = append(program.Args, "--override="+override)
		}
		c.members = append(c.members, &member{
			Member: Member{ID: id, Kind: KindController, Address: address, HTTP: "http://" + c.Ports.http(i)},
			server: controller{program, address},
		})
	}
	return nil
}

type controller struct {
	*child.Program
	address string
}

func (c controller) launch(context.Context) error { return c.Start() }

// awaitReady does not wait for a quorum, which may need another start first.
func (c controller) awaitReady(ctx context.Context) error {
	return awaitAnswer(ctx, c.Program, c.address, func(ctx context.Context, conn *client.Conn) error {
		_, err := adminapi.Locate.Call(ctx, conn, adminapi.None{})
		return err
	})
}

// awaitAnswer repeats ask until it succeeds, or the program has ended.
func awaitAnswer(ctx context.Context, program *child.Program, address string, ask func(context.Context, *client.Conn) error) error {
	for {
		conn, err := client.Dialer{}.Connect(ctx, address)
		if err == nil {
			err = ask(ctx, conn)
			conn.Close()
		}
		if err == nil {
			return nil
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%w, after: %w", context.Cause(ctx), err)
		}
		if err := program.Exited(); err != nil {
			return err
		}
	}
}
