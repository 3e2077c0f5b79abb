# promtool test rules alerts_test.yml
# Each alert is quiet at one moment, and fires at a later one.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'kafka_controller_kafkacontroller_activecontrollercount{job="controllerd",instance="a"}', values: 1x4 0x20}
      - {series: 'kafka_controller_kafkacontroller_activecontrollercount{job="controllerd",instance="b"}', values: 0x25}
    alert_rule_test:
      - {alertname: ControllerdNoLeader, eval_time: 5m}
      - alertname: ControllerdNoLeader
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: critical}
            exp_annotations:
              summary: The quorum has no leader, so no metadata can change. Each node's /readyz says why.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdnoleader
  - interval: 1m
    input_series:
      - {series: 'up{job="controllerd",instance="a"}', values: 1x4 0x20}
      - {series: 'up{job="controllerd",instance="b"}', values: 1x25}
    alert_rule_test:
      - {alertname: ControllerdNodeDown, eval_time: 6m}
      - alertname: ControllerdNodeDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: warning, instance: "a"}
            exp_annotations:
              summary: A controller does not answer scrapes.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdnodedown
  - interval: 1m
    input_series:
      - {series: 'up{job="controllerd",instance="a"}', values: 0x25}
      - {series: 'up{job="controllerd",instance="b"}', values: 1x4 0x20}
    alert_rule_test:
      - {alertname: ControllerdAllNodesDown, eval_time: 5m}
      - alertname: ControllerdAllNodesDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: critical}
            exp_annotations:
              summary: No controller answers scrapes.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdallnodesdown
  - interval: 1m
    input_series:
      - {series: 'controllerd_ready{job="controllerd",instance="a"}', values: 0x20}
    alert_rule_test:
      - {alertname: ControllerdNodeNotReady, eval_time: 4m}
      - alertname: ControllerdNodeNotReady
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: warning, instance: "a"}
            exp_annotations:
              summary: A controller is outside its quorum, or cannot get a write committed. Its /readyz says why.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdnodenotready
  - interval: 1m
    input_series:
      - {series: 'controllerd_raft_member_in_sync{job="controllerd",instance="a",member="2"}', values: 0x20}
    alert_rule_test:
      - {alertname: ControllerdMemberBehind, eval_time: 4m}
      - alertname: ControllerdMemberBehind
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: warning, member: "2"}
            exp_annotations:
              summary: A member does not keep up with the leader, so the quorum can lose one node fewer.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdmemberbehind
  - interval: 1m
    input_series:
      - {series: 'kafka_controller_kafkacontroller_newactivecontrollerscount{job="controllerd",instance="a"}', values: 40x15 43x15 43+2x10}
    alert_rule_test:
      - {alertname: ControllerdLeaderFlapping, eval_time: 30m}
      - alertname: ControllerdLeaderFlapping
        eval_time: 37m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: warning}
            exp_annotations:
              summary: The leader keeps changing. Look for a slow disk or network, or raise raft.heartbeat.timeout.ms.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdleaderflapping
  - interval: 1m
    input_series:
      - {series: 'controllerd_deletion_oldest_age_seconds{job="controllerd",instance="a"}', values: 0+60x20}
      - {series: 'controllerd_deletion_oldest_age_seconds{job="controllerd",instance="b"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: ControllerdDeletionStuck, eval_time: 15m}
      - alertname: ControllerdDeletionStuck
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: warning}
            exp_annotations:
              summary: A topic has waited over 15 minutes to be deleted. `controllerd deletions` says for what, and how to clear it.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerddeletionstuck
  - interval: 1m
    input_series:
      - {series: 'controllerd_deletion_replicas_left_behind_total{job="controllerd",instance="a"}', values: 7x9 9x9}
    alert_rule_test:
      - {alertname: ControllerdReplicasLeftBehind, eval_time: 9m}
      - alertname: ControllerdReplicasLeftBehind
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: info}
            exp_annotations:
              summary: A broker may have kept deleted replicas as -stray directories. `controllerd deletions` names it.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdreplicasleftbehind
  - interval: 1m
    input_series:
      - {series: 'kafka_controller_kafkacontroller_offlinepartitionscount{job="controllerd",instance="a"}', values: 0x4 3x9}
    alert_rule_test:
      - {alertname: ControllerdOfflinePartitions, eval_time: 5m}
      - alertname: ControllerdOfflinePartitions
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: critical}
            exp_annotations:
              summary: Some partitions have no leader, and can be neither read nor written.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdofflinepartitions
  - interval: 1m
    input_series:
      - {series: 'controllerd_under_min_isr_partitions{job="controllerd",instance="a"}', values: 0x4 3x20}
    alert_rule_test:
      - {alertname: ControllerdUnderMinISR, eval_time: 6m}
      - alertname: ControllerdUnderMinISR
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: critical}
            exp_annotations:
              summary: Some partitions refuse writes with acks=all. `controllerd topics list --under-min-isr` names their topics.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdunderminisr
  - interval: 1m
    input_series:
      - {series: 'controllerd_under_replicated_partitions{job="controllerd",instance="a"}', values: 0x4 3x20}
    alert_rule_test:
      - {alertname: ControllerdUnderReplicated, eval_time: 19m}
      - alertname: ControllerdUnderReplicated
        eval_time: 21m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: warning}
            exp_annotations:
              summary: Some partitions have a replica out of sync. `controllerd topics list --under-replicated` names their topics.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdunderreplicated
  - interval: 1m
    input_series:
      - {series: 'kafka_controller_controllerstats_uncleanleaderelections_total{job="controllerd",instance="a"}', values: 2x9 3x9}
    alert_rule_test:
      - {alertname: ControllerdUncleanElection, eval_time: 9m}
      - alertname: ControllerdUncleanElection
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: warning}
            exp_annotations:
              summary: A partition elected a leader that may lack acknowledged messages.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerduncleanelection
  - interval: 1m
    input_series:
      - {series: 'kafka_controller_kafkacontroller_fencedbrokercount{job="controllerd",instance="a"}', values: 1x20}
    alert_rule_test:
      - {alertname: ControllerdBrokerFenced, eval_time: 14m}
      - alertname: ControllerdBrokerFenced
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: warning}
            exp_annotations:
              summary: A broker has been fenced for 15 minutes. Start it, or drain it if it is gone for good.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdbrokerfenced
  - interval: 1m
    input_series:
      - {series: 'controllerd_refused_brokers{job="controllerd",instance="a"}', values: 0x4 1x4}
    alert_rule_test:
      - {alertname: ControllerdBrokerRefused, eval_time: 4m}
      - alertname: ControllerdBrokerRefused
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: critical}
            exp_annotations:
              summary: A broker from another history is refused, as it would discard its logs. `controllerd brokers` names it.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdbrokerrefused
  - interval: 1m
    input_series:
      - {series: 'kafka_controller_kafkacontroller_metadataerrorcount{job="controllerd",instance="a"}', values: 0x9 1x9}
    alert_rule_test:
      - {alertname: ControllerdFault, eval_time: 9m}
      - alertname: ControllerdFault
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: warning, instance: "a"}
            exp_annotations:
              summary: A controller refused one of its own decisions. This is a bug, and its log has the details.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdfault
  - interval: 1m
    input_series:
      - {series: 'controllerd_raft_slow_disk{job="controllerd",instance="a"}', values: 0x4 1x20}
      - {series: 'controllerd_raft_slow_disk{job="controllerd",instance="b"}', values: 0x25}
    alert_rule_test:
      - {alertname: ControllerdSlowDisk, eval_time: 9m}
      - alertname: ControllerdSlowDisk
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: warning, instance: "a"}
            exp_annotations:
              summary: A controller's disk is slow, so writes and elections may wait for it.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdslowdisk
  - interval: 1m
    input_series:
      - {series: 'controllerd_raft_second_quorum{job="controllerd",instance="a"}', values: 0x4 1x20}
      - {series: 'controllerd_raft_second_quorum{job="controllerd",instance="b"}', values: 0x25}
    alert_rule_test:
      - {alertname: ControllerdSecondQuorum, eval_time: 5m}
      - alertname: ControllerdSecondQuorum
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: critical}
            exp_annotations:
              summary: Two quorums have one cluster id. `controllerd status` names the other, and says how to give one up.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdsecondquorum
  - interval: 1m
    input_series:
      - {series: 'controllerd_raft_voters_missing{job="controllerd",instance="a"}', values: 0x4 2x9 0x20}
      - {series: 'controllerd_raft_voters_unlisted{job="controllerd",instance="a"}', values: 0x14 1x20}
    alert_rule_test:
      - {alertname: ControllerdVotersDiffer, eval_time: 19m}
      - alertname: ControllerdVotersDiffer
        eval_time: 21m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: warning}
            exp_annotations:
              summary: The voters are not those in controller.quorum.voters. `controllerd status` gives the command that mends it.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdvotersdiffer
  - interval: 1m
    input_series:
      - {series: 'controllerd_raft_voters_lost{job="controllerd",instance="a"}', values: 0x4 1x20}
    alert_rule_test:
      - {alertname: ControllerdVoterLost, eval_time: 9m}
      - alertname: ControllerdVoterLost
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: warning}
            exp_annotations:
              summary: A node has lost its vote. Start it, or run `controllerd quorum remove` if it is gone for good.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdvoterlost
  - interval: 1m
    input_series:
      - {series: 'controllerd_raft_voters{job="controllerd",instance="a"}', values: 3x4 2x30}
      - {series: 'controllerd_raft_voters{job="controllerd",instance="b"}', values: 3x4 2x30}
    alert_rule_test:
      - {alertname: ControllerdFewerVoters, eval_time: 19m}
      - alertname: ControllerdFewerVoters
        eval_time: 21m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: info}
            exp_annotations:
              summary: There are fewer voters than an hour ago. Unless that was meant, `controllerd quorum add` gives a vote back.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdfewervoters
  - interval: 1m
    input_series:
      - {series: 'controllerd_broker_last_fetch_age_seconds{job="controllerd",instance="a",broker="1"}', values: 0x4 60+60x20}
      - {series: 'controllerd_broker_metadata_lag{job="controllerd",instance="a",broker="1"}', values: 0x4 7x20}
      - {series: 'controllerd_broker_last_fetch_age_seconds{job="controllerd",instance="a",broker="2"}', values: 0x25}
      - {series: 'controllerd_broker_metadata_lag{job="controllerd",instance="a",broker="2"}', values: 7x25}
    alert_rule_test:
      - {alertname: ControllerdBrokerNotFetching, eval_time: 5m}
      - alertname: ControllerdBrokerNotFetching
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: critical, broker: "1"}
            exp_annotations:
              summary: An unfenced broker has stopped fetching metadata. Check its controller.quorum.voters, and restart it.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdbrokernotfetching
  - interval: 1m
    input_series:
      - {series: 'controllerd_backup_age_seconds{job="controllerd",instance="a"}', values: 86000+60x140}
      - {series: 'controllerd_backup_age_seconds{job="never",instance="a"}', values: Inf+0x140}
      - {series: 'controllerd_backup_age_seconds{job="lagging",instance="a"}', values: 90000+60x140}
      - {series: 'controllerd_backup_age_seconds{job="lagging",instance="b"}', values: 0+60x140}
    alert_rule_test:
      - {alertname: ControllerdBackupOld, eval_time: 119m}
      - alertname: ControllerdBackupOld
        eval_time: 130m
        exp_alerts:
          - exp_labels: {job: controllerd, severity: warning}
            exp_annotations:
              summary: No backup has been saved for over a day. Run `controllerd backup`, and check the timer or the CronJob.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdbackupold
          - exp_labels: {job: never, severity: warning}
            exp_annotations:
              summary: No backup has been saved for over a day. Run `controllerd backup`, and check the timer or the CronJob.
              runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdbackupold
