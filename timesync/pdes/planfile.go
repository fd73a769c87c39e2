package pdes

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/rtid/rtid/internal/base/textio"
)

// A saved mapping is text: the format and its version, the model, the workers, and then each LP's worker and KP.
const (
	mappingFormat  = "rtid mapping"
	mappingVersion = "1"
	// maxMappingLineBytes bounds a line, excluding the names of the types.
	maxMappingLineBytes = 64 << 10
)

// mappingSignature identifies the model and the worker counts for which a mapping is valid.
type mappingSignature struct {
	model              string
	federates, workers int
}

func computeSignature[M any](model *Model[M], o Options, federates int) (mappingSignature, error) {
	if federates < 1 {
		return mappingSignature{}, fmt.Errorf("%d federates are too few", federates)
	}
	o.Mapping = Mapping{}
	o = o.withDefaults(federates)
	var types []string
	for _, t := range model.types {
		types = append(types, fmt.Sprintf("%d %+q", t.getGroup().Count, t.getName()))
	}
	return mappingSignature{strings.Join(types, ", "), federates, o.Workers}, validate(model, o, federates)
}

func (s mappingSignature) formatHeader() []string {
	return []string{mappingFormat + " " + mappingVersion, "model " + s.model, fmt.Sprintf("federates %d, workers %d", s.federates, s.workers)}
}

// Save writes the mapping for [LoadMapping].
func (p *Plan) Save(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, strings.Join(p.signature.formatHeader(), "\n"))
	for lp, worker := range p.Mapping.Workers {
		fmt.Fprintln(out, worker, p.Mapping.KPs[lp])
	}
	fmt.Fprintln(out, mappingEnd)
	return out.Flush()
}

// mappingEnd distinguishes a complete file from one that was truncated in its last number.
const mappingEnd = "end"

// LoadMapping reads what [Plan.Save] wrote. It rejects a mapping for other types or counts of LPs, workers or federates.
func LoadMapping[M any](r io.Reader, model *Model[M], options Options, federates int) (Mapping, error) {
	signature, err := computeSignature(model, options, federates)
	if err != nil {
		return Mapping{}, err
	}
	reader := mappingReader{header: signature.formatHeader(), lps: model.count, workers: federates * signature.workers}
	text := textio.NewScanner(r, maxMappingLineBytes+2*len(signature.model))
	if err := text.ForEachLine(isBlank, func(line []byte) error { return reader.read(normalizeSpaces(string(line))) }); err != nil {
		return Mapping{}, fmt.Errorf("line %d: %w", text.LineNumber, err)
	}
	if !reader.ended {
		return Mapping{}, fmt.Errorf("the mapping is cut short, after %d of %d LPs", len(reader.Workers), model.count)
	}
	return reader.Mapping, nil
}

func isBlank(line []byte) bool { return len(line) == 0 }

func normalizeSpaces(line string) string { return strings.Join(strings.Fields(line), " ") }

type mappingReader struct {
	Mapping
	header          []string
	headerLineCount int
	lps, workers    int
	ended           bool
}

func (r *mappingReader) read(line string) error {
	switch {
	case r.headerLineCount < len(r.header):
		return r.readHeader(line)
	case len(r.Workers) < r.lps:
		return r.readLP(line)
	case line != mappingEnd || r.ended:
		return fmt.Errorf("the mapping goes on past the model's %d LPs", r.lps)
	}
	r.ended = true
	return nil
}

func (r *mappingReader) readHeader(line string) error {
	expected := normalizeSpaces(r.header[r.headerLineCount])
	r.headerLineCount++
	switch {
	case line == expected:
		return nil
	case r.headerLineCount > 1:
		return fmt.Errorf("the mapping was made for %#.200q, but this run has %#.200q", line, expected)
	case strings.HasPrefix(line, mappingFormat):
		return fmt.Errorf("this is %.40q, but only version %s can be read", line, mappingVersion)
	}
	return errors.New("this is not a saved mapping, which starts with `" + mappingFormat + "`")
}

func (r *mappingReader) readLP(line string) error {
	first, second, _ := strings.Cut(line, " ")
	worker, errWorker := strconv.ParseUint(first, 10, 31)
	kp, errKP := strconv.ParseUint(second, 10, 31)
	if errWorker != nil || errKP != nil || int(worker) >= r.workers {
		return fmt.Errorf("LP %d needs a worker from 0 to %d and a KP, not %.40q", len(r.Workers), r.workers-1, line)
	}
	r.Workers, r.KPs = append(r.Workers, int32(worker)), append(r.KPs, int32(kp))
	return nil
}
