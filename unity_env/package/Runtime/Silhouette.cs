using System.Collections.Generic;
using System.Linq;
using UnityEngine;

namespace Felice
{
    /// <summary>The pixels in which a camera sees an object. Rays find them, so any render pipeline will do.</summary>
    class Silhouette
    {
        readonly int width;
        // Counted row by row from the top left, and in that order.
        readonly List<int> pixels = new List<int>();

        public Silhouette(Transform item, Camera camera, int width, int height)
        {
            this.width = width;
            var colliders = item != null && item.gameObject.activeInHierarchy
                ? item.GetComponentsInChildren<Collider>() : new Collider[0];
            if (colliders.Length == 0) return;
            var bounds = colliders[0].bounds;
            foreach (var collider in colliders) bounds.Encapsulate(collider.bounds);
            if (!GeometryUtility.TestPlanesAABB(GeometryUtility.CalculateFrustumPlanes(camera), bounds)) return;

            Vector2 low = Vector2.one, high = Vector2.zero;
            for (var corner = 0; corner < 8; corner++)
            {
                var side = new Vector3(corner & 1, corner >> 1 & 1, corner >> 2);
                var point = camera.WorldToViewportPoint(bounds.min + Vector3.Scale(bounds.size, side));
                low = Vector2.Min(low, point.z > 0 ? (Vector2)point : Vector2.zero);
                high = Vector2.Max(high, point.z > 0 ? (Vector2)point : Vector2.one);
            }
            for (var y = (int)(Mathf.Clamp01(1 - high.y) * height); y < Mathf.Clamp01(1 - low.y) * height; y++)
            for (var x = (int)(Mathf.Clamp01(low.x) * width); x < Mathf.Clamp01(high.x) * width; x++)
            {
                var ray = camera.ViewportPointToRay(new Vector3((x + 0.5f) / width, 1 - (y + 0.5f) / height));
                var found = Physics.Raycast(ray, out var hit, camera.farClipPlane, camera.cullingMask,
                    QueryTriggerInteraction.Ignore);
                if (found && hit.collider.transform.IsChildOf(item)) pixels.Add(y * width + x);
            }
        }

        /// <summary>Where each run of pixels starts, and where it has ended.</summary>
        public IEnumerable<int> Edges()
        {
            for (var i = 0; i < pixels.Count; i++)
            {
                if (i == 0 || pixels[i - 1] != pixels[i] - 1) yield return pixels[i];
                if (i == pixels.Count - 1 || pixels[i + 1] != pixels[i] + 1) yield return pixels[i] + 1;
            }
        }

        /// <summary>x, y, width and height, or null if the object is not in view.</summary>
        public int[] Box()
        {
            if (pixels.Count == 0) return null;
            int left = pixels.Min(pixel => pixel % width), right = pixels.Max(pixel => pixel % width);
            int top = pixels.First() / width, bottom = pixels.Last() / width;
            return new[] { left, top, right - left + 1, bottom - top + 1 };
        }
    }
}
