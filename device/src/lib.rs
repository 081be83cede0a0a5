//! What a dynpar kernel calls: device-side launch, nested loops and GPU primitives.
