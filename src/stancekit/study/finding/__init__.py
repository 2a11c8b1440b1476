"""From predictions to a finding: samples, coders, corrected estimates and the report."""
