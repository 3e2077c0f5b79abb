package datadir

import (
	"bytes"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

func describe(b Bootstrap) string {
	words := []string{b.Level.String(), fmt.Sprint("kraft=", b.KRaftVersion)}
	for _, record := range b.Records {
		switch r := record.(type) {
		case *kraft.FeatureLevel:
			words = append(words, fmt.Sprint(strings.TrimSuffix(r.Name, ".version"), "=", r.Level))
		case *kraft.UserScramCredential:
			words = append(words, "user="+r.Name)
		default:
			words = append(words, r.Type().String())
		}
	}
	for _, v := range b.Voters {
		words = append(words, fmt.Sprintf("%d@%s:%d", v.ID, v.Endpoints[0].Host, v.Endpoints[0].Port))
	}
	return strings.Join(words, " ")
}

func TestDirectoriesFormattedByKafka(t *testing.T) {
	const (
		features40 = "metadata=25 group=1 transaction=2"
		features44 = "metadata=33 eligible.leader.replicas=1 group=1 share=2 streams=1 transaction=2"
		initial    = "3.9-IV0 kraft=1 metadata=21 1@localhost:9093 2@localhost:9094 3@localhost:9095"
	)
	for name, want := range map[string]string{
		"3.9.2-static":     "3.9-IV0 kraft=0 metadata=21 user=admin",
		"4.0.2-static":     "4.0-IV3 kraft=0 " + features40 + " user=admin",
		"4.4.0-static":     "4.4-IV2 kraft=0 " + features44 + " user=admin",
		"3.9.2-standalone": "3.9-IV0 kraft=1 metadata=21 1@localhost:9093",
		"4.0.2-standalone": "4.0-IV3 kraft=1 " + features40 + " 1@localhost:9093",
		"4.4.0-standalone": "4.4-IV2 kraft=1 " + features44 + " 1@localhost:9093",
		"3.9.2-initial":    initial,
		"4.0.2-initial":    initial,
		"4.4.0-initial":    initial,
	} {
		t.Run(name, func(t *testing.T) {
			d := open(t, fixture(t, name), Options{NodeID: 1})
			b, err := d.Bootstrap()
			must(t, err)
			if got := describe(b); got != want || d.ClusterID() != fixtureCluster {
				t.Errorf("cluster %s\n got %s\nwant %s", d.ClusterID(), got, want)
			}
			if len(b.Voters) > 0 && b.Voters[0].DirectoryID != d.DirectoryID() {
				t.Errorf("voter has directory %s, want %s", b.Voters[0].DirectoryID, d.DirectoryID())
			}
		})
	}
}

func TestFirstUserHasTheFormattedPassword(t *testing.T) {
	b, err := open(t, fixture(t, "4.4.0-static"), Options{NodeID: 1}).Bootstrap()
	must(t, err)
	user, ok := b.Records[len(b.Records)-1].(*kraft.UserScramCredential)
	if !ok {
		t.Fatalf("no user in %s", describe(b))
	}
	salted, err := pbkdf2.Key(sha256.New, "admin-secret", user.Salt, int(user.Iterations), sha256.Size)
	must(t, err)
	mac := hmac.New(sha256.New, salted)
	mac.Write([]byte("Server Key"))
	if !bytes.Equal(mac.Sum(nil), user.ServerKey) {
		t.Error("the server key is not that of the password")
	}
}

func TestUnformattedDirectory(t *testing.T) {
	if b, err := open(t, t.TempDir(), Options{}).Bootstrap(); b.Formatted() || err != nil {
		t.Errorf("got %+v, %v", b, err)
	}
}

func TestUnusableBootstrapIsRefused(t *testing.T) {
	d := open(t, fixture(t, "3.9.2-static"), Options{NodeID: 1})
	checkpoint := filepath.Join(d.Path(), "bootstrap.checkpoint")
	must(t, os.Truncate(checkpoint, 200))
	_, err := d.Bootstrap()
	wantError(t, err, checkpoint, "cut short")

	var old strings.Builder
	w := kraft.NewSnapshotWriter(&old, kraft.MinLevel, 0, 0)
	must(t, errors.Join(w.Append(&kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: 14}), w.Close()))
	put(t, old.String(), checkpoint)
	_, err = d.Bootstrap()
	wantError(t, err, "level 14", "--release-version")
}
