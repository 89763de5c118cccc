"use client";

import { useEffect } from "react";
import { train } from "../step.js";

export default function Trainer({ label }) {
  useEffect(() => void train(), []);
  return <p>{label}</p>;
}
