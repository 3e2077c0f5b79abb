// Package kraft reads and writes Kafka's metadata log: its records, the
// batches that hold them, snapshots, and a KRaft node's log directory. It knows
// the formats of Kafka 3.9 to 4.4, and nothing of what the records mean.
//
// Each record is a plain struct, named as in Kafka without the "Record" suffix
// and handled by pointer. Where Kafka tells a null list from an empty one, the
// field says so, and nil stands for null.
package kraft
