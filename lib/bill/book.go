package bill

import (
	"bytes"
	"encoding/gob"
	"hash/crc32"
	"hash/fnv"
	"os"
	"slices"
	"time"

	"agentd/lib/store"
)

const (
	indexFile    = "usage.index"
	indexVersion = 1
	// saveAfter is how many bytes must have been read anew before saving the index is worth its time.
	saveAfter = 256 << 10
	// slot divides every time zone's offset, so the same sums serve them all.
	slot = 15 * time.Minute
)

// Book is the ledger, added up finely enough for any report.
type Book struct {
	dir store.Dir
	index
	newIDs  map[uint64]struct{}
	newRows map[place]int
	unsaved int64
}

// index is the part of a Book that is saved.
type index struct {
	Version int
	Read    position
	// IDs are sorted hashes of the ids that have been counted.
	IDs  []uint64
	Rows []row
	// Logs says how much of each session's log has been checked against the ledger.
	Logs map[string]int64
	// Damaged counts the ledger's lines that are not charges.
	Damaged int
}

type place struct {
	Slot                     int64
	Session, Provider, Model string
	Turn                     int
}

type row struct {
	Place place
	Sum   Sum
}

func (p place) time() time.Time { return time.Unix(p.Slot, 0) }

// Load adds up the bill, after giving the ledger any charge that only a log holds.
func Load(dir store.Dir) (*Book, error) {
	book, err := open(dir)
	if err == nil {
		err = book.reconcile()
	}
	if err != nil {
		return nil, err
	}
	book.save()
	return book, nil
}

func open(dir store.Dir) (*Book, error) {
	b := &Book{dir: dir, newIDs: map[uint64]struct{}{}, newRows: map[place]int{}}
	data, _ := os.ReadFile(dir.Join(indexFile)) // without it, the ledger is read whole
	body := data[min(crc32.Size, len(data)):]
	if !bytes.HasPrefix(data, checksum(body)) || gob.NewDecoder(bytes.NewReader(body)).Decode(&b.index) != nil ||
		b.Version != indexVersion || b.Read != positionAt(dir, b.Read.Offset) {
		b.index = index{Version: indexVersion}
	}
	return b, b.catchUp()
}

func checksum(data []byte) []byte {
	hash := crc32.NewIEEE()
	hash.Write(data)
	return hash.Sum(nil)
}

func (b *Book) catchUp() error {
	tail := store.Tail{Path: ledgerPath(b.dir), Offset: b.Read.Offset}
	err := tail.Read(func(line store.Line) error {
		if charge, ok := parseCharge(line.Data); ok {
			b.add(&charge)
		} else {
			b.Damaged++
		}
		return nil
	})
	b.unsaved += tail.Offset - b.Read.Offset
	b.Read = positionAt(b.dir, tail.Offset)
	return err
}

func hashID(id []byte) uint64 {
	hash := fnv.New64a()
	hash.Write(id)
	return hash.Sum64()
}

func (b *Book) has(id []byte) bool {
	hash := hashID(id)
	_, isNew := b.newIDs[hash]
	_, isOld := slices.BinarySearch(b.IDs, hash)
	return isNew || isOld
}

func (b *Book) add(charge *Charge) {
	if b.has([]byte(charge.ID)) {
		return
	}
	b.newIDs[hashID([]byte(charge.ID))] = struct{}{}
	at := place{charge.Time.Truncate(slot).Unix(), charge.Session, charge.Provider, charge.Model, charge.Turn}
	i, ok := b.newRows[at]
	if !ok {
		i = len(b.Rows)
		b.Rows, b.newRows[at] = append(b.Rows, row{Place: at}), i
	}
	b.Rows[i].Sum.add(sumOf(&charge.Usage))
}

// save may fail unnoticed: the next reader only has more to read.
func (b *Book) save() {
	if b.unsaved < saveAfter {
		return
	}
	for id := range b.newIDs {
		b.IDs = append(b.IDs, id)
	}
	slices.Sort(b.IDs)
	b.newIDs, b.unsaved = map[uint64]struct{}{}, 0
	var body bytes.Buffer
	if gob.NewEncoder(&body).Encode(&b.index) == nil {
		_ = store.WriteFile(b.dir.Join(indexFile), append(checksum(body.Bytes()), body.Bytes()...), nil)
	}
}
