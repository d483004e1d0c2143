package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// The original remembers every image. The latest so many do as well, in bounded memory.
const remembered = 1024

// TSA trains on the source as if its features were spread like the target's of the
// same class, by a bound on that loss (Li et al., 2021).
var TSA = Method{Name: "tsa", Loss: func(b *Batch) *graph.Node {
	recall := func(name string, latest *graph.Node) *graph.Node {
		rows := max(remembered, latest.Shape[0])
		return b.Remember(name, latest.Shape.With(0, rows), func(last *graph.Node) *graph.Node {
			return graph.Range(graph.Concat(0, latest, last), 0, 0, rows)
		})
	}
	sourceClasses, targetClasses := recall("source classes", b.Labels), recall("target classes", Answers(Target(b.Logits)))
	weights := graph.T(b.Head().Weights)
	sources, targets := graph.MatMul(recall("source features", Source(b.Features)), weights), graph.MatMul(recall("target features", Target(b.Features)), weights)

	// margins is each score less that of the row's own class. byClass averages rows.
	margins := func(scores, classes *graph.Node) *graph.Node {
		return graph.Sub(scores, graph.Sum(graph.Mul(scores, classes), 1))
	}
	byClass := func(x, classes *graph.Node) *graph.Node {
		return graph.MatMul(graph.T(over(classes, graph.Sum(classes, 0))), x)
	}
	sources, targets = margins(sources, sourceClasses), margins(targets, targetClasses)
	means := byClass(targets, targetClasses)
	variances := byClass(graph.Square(graph.Sub(targets, graph.MatMul(targetClasses, means))), targetClasses)
	shifts := graph.Add(graph.Sub(means, byClass(sources, sourceClasses)), graph.Scale(variances, 0.5))

	logits := Source(b.Logits)
	augmented := graph.Add(logits, graph.Mul(graph.Scale(b.Progress, 0.25), graph.MatMul(b.Labels, shifts)))
	inPlaceOfPlain := graph.Sub(CrossEntropy(augmented, b.Labels), CrossEntropy(logits, b.Labels))
	return graph.Sub(inPlaceOfPlain, graph.Scale(information(graph.Softmax(Target(b.Logits), 1)), 0.1))
}}
