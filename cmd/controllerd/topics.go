package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
)

func topicsCommand() *cobra.Command {
	return cli.Group("topics", "List, describe, create and delete topics",
		listTopicsCommand(),
		cli.Complete(describeTopicCommand(), console.TopicNames),
		createTopicsCommand(),
		cli.Complete(deleteTopicsCommand(), console.TopicNames),
		cli.Complete(undeleteTopicCommand(), console.TopicNames),
		cli.Complete(purgeTopicCommand(), console.TopicNames),
		cli.Complete(protectTopicsCommand(true, "protect TOPIC...", "Refuse every deletion of topics"), console.TopicNames),
		cli.Complete(protectTopicsCommand(false, "unprotect TOPIC...", "Let topics be deleted again"), console.TopicNames),
		violationsCommand(),
		idleTopicsCommand(),
		cli.Complete(closeTopicsCommand(), console.TopicNames),
		cli.Complete(reopenTopicsCommand(), console.TopicNames),
	)
}

func listTopicsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list [TEXT]", Short: "List the topics, or those whose names contain a text",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := command.Flags()
	filters := map[adminapi.Condition]*bool{
		adminapi.Offline:         flags.Bool("offline", false, "only those with a partition that has no leader"),
		adminapi.UnderReplicated: flags.Bool("under-replicated", false, "only those with an under-replicated partition"),
		adminapi.UnderMinISR:     flags.Bool("under-min-isr", false, "only those with a partition below its minimum ISR"),
	}
	command.MarkFlagsMutuallyExclusive("offline", "under-replicated", "under-min-isr")
	return cli.Online(command, func(ctx context.Context, s cli.Session) error {
		var with adminapi.Condition
		for condition, given := range filters {
			if *given {
				with = condition
			}
		}
		return console.ListTopics(ctx, s, optional(s.Args), with)
	})
}

func describeTopicCommand() *cobra.Command {
	return cli.Online(&cobra.Command{
		Use: "describe TOPIC", Short: "Show a topic's partitions, and the state of each replica", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, s cli.Session) error { return console.DescribeTopic(ctx, s, s.Args[0]) })
}

func violationsCommand() *cobra.Command {
	return cli.Online(&cobra.Command{
		Use: "violations", Short: "List the topics that break the topic policy, and fail if there are any", Args: cobra.NoArgs,
	}, console.ListViolations)
}

func createTopicsCommand() *cobra.Command {
	var shape kmsg.CreateTopicsRequestTopic
	var configs []string
	command := &cobra.Command{
		Use: "create TOPIC...", Short: "Create topics",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: func(*cobra.Command, []string) error {
			for _, config := range configs {
				key, value, ok := strings.Cut(config, "=")
				if !ok {
					return fmt.Errorf("--config %q is not key=value", config)
				}
				shape.Configs = append(shape.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.Int32Var(&shape.NumPartitions, "partitions", -1, "how many partitions, or -1 for the controller's num.partitions")
	flags.Int16Var(&shape.ReplicationFactor, "replication-factor", -1,
		"how many replicas, or -1 for the controller's default.replication.factor")
	flags.StringArrayVar(&configs, "config", nil, "a topic setting as `key=value`")
	return cli.Online(command, func(ctx context.Context, s cli.Session) error {
		outcomes, err := console.CreateTopics(ctx, s, shape, s.Args...)
		return printOutcomes(s, outcomes, err)
	})
}

func printOutcomes(s cli.Session, outcomes console.Outcomes, err error) error {
	if outcomes == nil {
		return err
	}
	return errors.Join(err, s.Print(outcomes, outcomes.Draw))
}
