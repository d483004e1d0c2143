package shallow

import (
	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// holdInReverse reports whether the means of the guessed classes can in turn classify the source.
// They cannot where the target's images group by something else, such as their background.
func holdInReverse(e engine.Engine, source, labels, target, guesses *graph.Node) (bool, error) {
	values, err := engine.Evaluate(e, nil, lead(source, labels, target, guesses), lead(source, labels, source, labels))
	if err != nil {
		return false, err
	}
	return values[0][0] >= max(0.35, 0.55*values[1][0]), nil
}

// lead is how far the means of some groups of points get on the source, from chance at 0 to no errors at 1.
// Each class counts by the size of its group.
func lead(source, labels, points, groups *graph.Node) *graph.Node {
	shares := graph.Mean(groups, 0)
	cosines := graph.MatMul(source, graph.T(unit(graph.MatMul(graph.T(groups), points))))
	answers := adapt.Answers(graph.Select(shares, cosines, graph.Scalar(-2)))
	missed := graph.Div(graph.Sum(graph.Relu(graph.Sub(labels, answers)), 0), graph.Max(graph.Sum(labels, 0), graph.Scalar(1)))
	byChance := graph.Max(graph.Sub(graph.Scalar(1), graph.Sum(graph.Square(shares), 1)), graph.Scalar(1e-3))
	return graph.Sub(graph.Scalar(1), graph.Div(graph.Sum(graph.Mul(missed, shares), 1), byChance))
}
